// The bar at the top: what is going on, and what went wrong.
import { byId } from "./dom.js";

const [text, bar] = byId("status").children;
const [errorText, dismiss] = byId("error").children;
const running = new Map(); // by kind of task: its controller and its progress

dismiss.onclick = () => showError("");

export function showError(message) {
  errorText.textContent = message;
  byId("error").hidden = !message;
}

function showProgress() {
  const { stage = "", done, total } = [...running.values()].at(-1)?.progress ?? {};
  if (text.textContent !== stage) text.textContent = stage;
  bar.hidden = !running.size;
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
}

export const stop = (kind) => running.get(kind)?.controller.abort();

/** Run `work(signal, onProgress)` in place of the running task of its kind, and show its progress and its failure. */
export async function run(kind, stage, work, onError = showError) {
  stop(kind);
  const task = { controller: new AbortController(), progress: { stage } };
  const { signal } = task.controller;
  running.set(kind, task);
  showProgress();
  try {
    await work(signal, (progress) => {
      task.progress = progress.stage ? progress : { stage };
      showProgress();
    });
  } catch (error) {
    if (!signal.aborted) onError(error.message);
  }
  if (running.get(kind) === task) running.delete(kind);
  showProgress();
}
