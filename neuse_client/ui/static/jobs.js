// Starting a job, following it, and the lists of earlier work.
import { byId, counted, dollars, element, removeButton, seconds, verdictOf } from "./dom.js";
import { addressOf, go, shownJob } from "./navigation.js";
import { download, follow, json, request } from "./server.js";
import { addTake, change, jobIds, shot, shotPath } from "./shot.js";
import { present } from "./stage.js";
import { run, showError } from "./status.js";

const REFRESH_MILLISECONDS = 3000; // between looks at the rounds of a running job
const isRunning = (job) => ["queued", "running"].includes(job.state);
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const pathOf = (id) => `/v1/jobs/${encodeURIComponent(id)}`;

export function startJob(body) {
  showError("");
  byId("repair").inert = true;
  const start = async () => {
    const { job } = await json(`${shotPath}/jobs?known_jobs=${jobIds.length}`, { body });
    if (!jobIds.includes(job)) jobIds.push(job);
    go(job);
  };
  run("start", "Starting the job", start, (message) => {
    showError(message);
    byId("repair").inert = false;
  });
}

export function showJob(id) {
  for (const part of ["welcome", "marks", "repair"]) byId(part).hidden = true;
  return run("stage", "Fetching the job", async (signal, onProgress) => {
    let shown;
    const refresh = async () => {
      const job = await json(`/page/jobs/${encodeURIComponent(id)}`, { signal });
      if (job.html !== shown?.html) await present(id, job.html, signal);
      shown = job;
      showActions(job);
      showShotJobs();
    };
    await refresh();
    if (!isRunning(shown)) return;
    let [refreshing, refreshedAt] = [Promise.resolve(), Date.now()];
    await follow(`${pathOf(id)}?wait=true`, { signal }, (progress) => {
      onProgress(progress);
      if (Date.now() - refreshedAt < REFRESH_MILLISECONDS) return;
      refreshedAt = Infinity;
      refreshing = refresh().catch(() => {}).finally(() => (refreshedAt = Date.now())); // the last refresh reports faults
    });
    await refreshing;
    await refresh();
  });
}

/** Make one of a job's videos the selected take. */
async function workOn(job, digest, name) {
  const video = await json(`/v1/videos/${digest}?${new URLSearchParams({ name })}`);
  const prompt = shot.prompt || shot.eventsEdited ? shot.prompt : job.prompt;
  byId("prompt").value = prompt;
  change({ prompt, selected: addTake(video).digest, cut: null, checked: true });
  go();
}

function showActions(job) {
  const path = pathOf(job.job);
  const post = (action) => async () => {
    await request(`${path}/${action}`, { method: "POST" });
    go(job.job);
  };
  const goOn = () => workOn(job, job.video, `${job.job} result`);
  const { budget_dollars: capDollars, budget_seconds: capSeconds } = job.budget;
  const cap = capDollars ? dollars(capDollars) : capSeconds && `${seconds(capSeconds)} of footage`;
  byId("resume").textContent = cap ? `Resume, up to ${cap} in all` : "Resume";
  for (const button of byId("stage").querySelectorAll(".round button")) {
    const { digest, name } = button.parentElement.dataset;
    const save = () => download(`${path}/footage/${digest}`);
    button.onclick = () => run("clip", "Fetching the clip", button.value === "save" ? save : () => workOn(job, digest, name));
  }
  const actions = {
    "save-video": [job.video, "Saving the video", () => download(`${path}/video`)],
    resume: [["failed", "cancelled", "paused"].includes(job.state), "Resuming", post("resume")],
    cancel: [isRunning(job), "Cancelling", post("cancel")],
    "go-on": [job.video, "Adding the result", goOn],
    back: [shot.checked, "", async () => go()],
    "save-report": [!isRunning(job), "Writing the report", () => download(`${path}/report`)],
    "save-comparison": [job.video, "Rendering side by side", () => download(`${path}/comparison`)],
  };
  for (const [id, [offered, stage, action]] of Object.entries(actions)) {
    const button = byId(id);
    button.hidden = !offered;
    button.onclick = async () => {
      button.disabled = true;
      await run(id, stage, action);
      button.disabled = false;
    };
  }
  byId("job-actions").hidden = false;
}

function jobLink(job, title, href) {
  const [tone, words] = job.state === "done" ? verdictOf(job) : [isRunning(job) ? "busy" : "warn", `Job ${job.state}`];
  const facts = [job.spent.dollars && dollars(job.spent.dollars), when(job.created)].filter(Boolean).join(" · ");
  const details = element("small", { className: "soft" }, element("b", { className: tone }, words), ` · ${facts}`);
  return element("a", { href, ariaCurrent: job.job === shownJob() }, element("span", { dir: "auto" }, title), details);
}

export async function showShotJobs() {
  const found = await Promise.all(jobIds.map((id) => json(pathOf(id)).catch(() => null))); // `neuse gc` removes old ones
  const item = (job, index) => {
    if (!job) return [];
    const link = jobLink(job, `Result ${index + 1}`, addressOf(job.job));
    link.onclick = (event) => {
      event.preventDefault();
      go(job.job);
    };
    return [element("li", {}, link)];
  };
  byId("shot-jobs").querySelector("ol").replaceChildren(...found.flatMap(item).reverse());
  byId("shot-jobs").hidden = !found.some(Boolean);
}

function shotItem({ id, inputs, jobs, saved }) {
  const title = inputs.prompt || inputs.takes?.[0]?.name || "Untitled";
  const facts = [counted(inputs.takes?.length ?? 0, "take"), counted(jobs.length, "result"), when(saved)].join(" · ");
  const link = element("a", { href: `/?shot=${id}` }, element("span", { dir: "auto" }, title), element("small", { className: "soft" }, facts));
  const forget = async () => {
    if (!confirm("Forget this shot's prompt and your answers? Its jobs and videos stay.")) return;
    await request(`/page/shots/${id}`, { method: "DELETE" });
    item.remove();
  };
  const item = element("li", {}, link, removeButton("Forget this shot", forget));
  return item;
}

byId("show-earlier").onclick = () =>
  run("earlier", "Listing earlier work", async () => {
    const [{ shots }, { jobs }] = await Promise.all([json("/page/shots"), json("/v1/jobs")]);
    const address = ({ job }) => {
      const owner = shots.find((each) => each.jobs.includes(job));
      return `/?${new URLSearchParams({ ...(owner && { shot: owner.id }), job })}`;
    };
    byId("earlier-shots").replaceChildren(...shots.map(shotItem));
    byId("earlier-jobs").replaceChildren(...jobs.map((job) => element("li", {}, jobLink(job, job.prompt, address(job)))));
    byId("earlier").showModal();
  });
