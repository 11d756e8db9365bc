// Requests to neuse. The token comes once, after the "#" of the address, and is then kept for this origin alone.
const CACHED_FILES = 200;

function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!given) return false;
  localStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}
takeToken();
addEventListener("hashchange", () => takeToken() && location.reload()); // a new address, pasted into an old tab

const authorization = () => `Bearer ${localStorage.getItem("token")}`;
const UNREACHABLE = "neuse does not answer. Start it again, and open the address that it prints.";
const failure = (status, body) =>
  new Error(status === 401 ? "Open the whole address that neuse printed: it holds the key to this page." : body.error);

/** Send JSON, if there is a body, and return the response. Throws the server's own sentence on failure. */
export async function request(path, { body, method = body ? "POST" : "GET", accept = "*/*", ...options } = {}) {
  const headers = { Authorization: authorization(), Accept: accept, "Content-Type": "application/json" };
  const response = await fetch(path, { method, headers, body: body && JSON.stringify(body), ...options }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  throw failure(response.status, await response.json().catch(() => ({ error: response.statusText })));
}

export const json = async (path, options) => (await request(path, options)).json();

/** Make a slow call, hand its progress to `onProgress`, and return its result. */
export async function follow(path, options, onProgress) {
  const response = await request(path, { ...options, accept: "application/x-ndjson" });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let text = "", chunk; !(chunk = await reader.read()).done; ) {
    const lines = (text + chunk.value).split("\n");
    text = lines.pop();
    for (const update of lines.map((line) => JSON.parse(line))) {
      if ("error" in update) throw new Error(update.error);
      if ("result" in update) return update.result;
      onProgress(update.progress);
    }
  }
  throw new Error(UNREACHABLE);
}

/** Send a file. Only XMLHttpRequest reports how much of a body has gone. */
export function upload(path, file, onProgress) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("POST", `${path}?name=${encodeURIComponent(file.name)}`);
    call.setRequestHeader("Authorization", authorization());
    call.responseType = "json";
    call.upload.onprogress = ({ loaded, total }) => onProgress({ stage: `Adding ${file.name}`, done: loaded, total });
    call.onload = () => (call.status < 300 ? resolve(call.response) : reject(failure(call.status, call.response ?? {})));
    call.onerror = () => reject(new Error(`${file.name} could not be sent.`));
    call.send(file);
  });
}

const files = new Map();

/** Return an address in this browser for a file on the server, since an element cannot send the token. */
export async function localUrl(path, type = "application/octet-stream") {
  const fetched = async () => new Blob([await (await request(path)).blob()], { type });
  const url = files.get(path) ?? URL.createObjectURL(await fetched());
  files.delete(path);
  files.set(path, url);
  if (files.size > CACHED_FILES) {
    const [oldestPath, oldestUrl] = files.entries().next().value;
    files.delete(oldestPath);
    URL.revokeObjectURL(oldestUrl);
  }
  return url;
}

/** Turn the server's HTML into elements, with all of their videos fetched. */
export async function elementsOf(html) {
  const { content } = Object.assign(document.createElement("template"), { innerHTML: html });
  const media = [...content.querySelectorAll("[data-src]")];
  const urls = await Promise.all(media.map((element) => localUrl(element.dataset.src, "video/mp4")));
  const elements = document.importNode(content, true);
  elements.querySelectorAll("[data-src]").forEach((element, index) => (element.src = urls[index]));
  return elements;
}

export async function download(path) {
  const response = await request(path);
  const [, name] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
