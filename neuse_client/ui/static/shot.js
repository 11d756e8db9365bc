// The shot that the page works on. All that the user enters is saved on the server; results are worked out again.
import { json, request } from "./server.js";
import { showError } from "./status.js";

const newId = () => crypto.randomUUID().replaceAll("-", "").slice(0, 12);
export const shotId = new URLSearchParams(location.search).get("shot") ?? newId();
export const shotPath = `/page/shots/${encodeURIComponent(shotId)}`;
export const jobIds = [];

export const shot = {
  prompt: "",
  events: [],
  eventsEdited: false,
  confirmed: false,
  checked: false, // whether the goal as it stands has been sent for checking
  takes: [], // each with `answers`: for each of the user's answers, its marks
  selected: "", // a take's digest
  image: null,
  way: "", // of repairing
  cut: null,
  allowCuts: false,
  generator: "",
  model: "",
  ownPrompt: null, // the user's wording of a plan's prompt, as { planned, text }
};

export async function load() {
  const saved = await json(shotPath);
  Object.assign(shot, saved.inputs);
  jobIds.push(...saved.jobs);
}

let [saving, unsaved] = [false, false];

async function save() {
  unsaved = true;
  if (saving) return; // one at a time, so that an older state cannot arrive last
  saving = true;
  while (unsaved) {
    unsaved = false;
    await request(shotPath, { method: "PUT", body: shot }).catch((error) => showError(error.message));
  }
  saving = false;
}

addEventListener("pagehide", () => saving && request(shotPath, { method: "PUT", body: shot, keepalive: true }));

export function change(fields = {}) {
  Object.assign(shot, fields);
  const address = new URL(location);
  address.searchParams.set("shot", shotId);
  if (address.href !== location.href) history.replaceState(null, "", address);
  save();
}

export const selectedTake = () => shot.takes.find((take) => take.digest === shot.selected);

export function goal() {
  const events = shot.eventsEdited ? shot.events.map((event) => event.trim()).filter(Boolean) : [];
  return { prompt: shot.prompt, events, confirmed: shot.confirmed };
}

/** A mark on a statement that the events no longer hold is kept, in case they change back, but not sent. */
export const marksOf = (take, reading) =>
  take.answers.flat().filter((mark) => reading.propositions.includes(mark.proposition));

/** The start of every request about the selected take, or about a video yet to be made. */
export function subject(reading) {
  const take = selectedTake();
  if (!take) return goal();
  return { ...goal(), video: { digest: take.digest, name: take.name }, check: { marks: marksOf(take, reading) } };
}

/** Add an uploaded video, under a name that no other take has. */
export function addTake(video) {
  const known = shot.takes.find((take) => take.digest === video.digest);
  if (known) return known;
  const take = { ...video, answers: [] };
  for (let number = 2; shot.takes.some(({ name }) => name === take.name); number++) {
    take.name = video.name.replace(/(\.\w+)?$/, ` (${number})$1`);
  }
  change({ takes: [...shot.takes, take], selected: shot.selected || take.digest });
  return take;
}
