// The three ways to new footage: other takes, a clip made by hand, and a generator.
import { byId, counted, dollars, element, seconds } from "./dom.js";
import { addFiles, takeFiles } from "./inputs.js";
import { startJob } from "./jobs.js";
import { go } from "./navigation.js";
import { follow, json, localUrl } from "./server.js";
import { change, selectedTake, shot, subject } from "./shot.js";
import { player } from "./stage.js";
import { run } from "./status.js";

const panel = byId("repair");
const radios = [...byId("ways").querySelectorAll("input")];
let reading;
let check; // the selected take's result, or null if there is no take
let handoffCut = null; // where the clip that is made by hand must be joined, if the old ending is to go

const otherTakes = () => shot.takes.filter((take) => take !== selectedTake());

function requestWith(repair) {
  const edit = selectedTake() ? { cut_seconds: shot.cut, allow_cuts: shot.allowCuts } : {};
  return { ...subject(reading), repair: { ...edit, ...repair } };
}

function note(text) {
  Object.assign(byId("repair-note"), { textContent: text, hidden: !text });
}

export function offerRepairs(newReading, newCheck) {
  [reading, check] = [newReading, newCheck];
  Object.assign(panel, { hidden: false, inert: false });
  panel.querySelector("h2").textContent = !check ? "Generate a first take" : check.satisfied ? "Replace its ending anyway" : "Repair it";
  byId("edit-options").hidden = !check;
  byId("cut").value = shot.cut ?? "";
  byId("allow-cuts").checked = shot.allowCuts;
  showBetterTake(null);
  showWay();
}

export function showBetterTake(take) {
  byId("better-take").hidden = !take;
  if (!take) return;
  const [text, button] = byId("better-take").children;
  text.textContent = `${take.file} passes as it is.`;
  button.onclick = () => {
    change({ selected: take.digest, cut: null });
    go();
  };
}

function showWay() {
  const awaitsCut = check?.satisfied && shot.cut === null;
  const way = !selectedTake() ? "generate" : awaitsCut ? "" : shot.way || "takes";
  byId("ways").hidden = !selectedTake() || awaitsCut;
  for (const radio of radios) {
    radio.checked = radio.value === way;
    byId(`way-${radio.value}`).hidden = !radio.checked;
  }
  byId("handoff").hidden = byId("plan").hidden = true;
  note("");
  const show = { takes: showTakesWay, hand: showHandoff, generate: showPlan }[way];
  run("repair", "Planning", async (signal, onProgress) => show?.(signal, onProgress), note);
}

async function showTakesWay(signal, onProgress) {
  const [text, button] = byId("way-takes").children;
  const takes = otherTakes();
  const body = requestWith({ takes });
  Object.assign(button, { hidden: !takes.length, textContent: "Repair from takes", onclick: () => startJob(body) });
  text.textContent = takes.length
    ? `neuse looks through ${counted(takes.length, "other take")} for what is missing, and joins it where that shows least.`
    : "Add other takes of this prompt, and neuse looks through them for what is missing.";
  if (takes.length) return;
  const trim = await follow("/v1/plan", { body, signal }, onProgress).catch(() => null); // refused unless a trim will do
  if (!trim) return;
  text.textContent = trim.stop_reason;
  Object.assign(button, { hidden: false, textContent: "Trim it" });
}

async function showHandoff(signal, onProgress) {
  handoffCut = null;
  const body = { ...subject(reading), cut_seconds: shot.cut };
  const { prompt, frame, last_frame: lastFrame, ...plan } = await follow("/v1/handoff", { body, signal }, onProgress);
  const frames = [[frame, "frame.png", "Save the first frame"], [lastFrame, "last_frame.png", "Save the last frame"]];
  const link = async ([digest, download, label]) => {
    const href = await localUrl(`/v1/files/${digest}`, "image/png");
    return element("a", { href, download }, element("img", { src: href, alt: "" }), label);
  };
  const links = await Promise.all(frames.filter(([digest]) => digest).map(link));
  signal.throwIfAborted();
  handoffCut = frame && !lastFrame ? plan.cut_seconds : null;
  const start = frame ? `starting on this frame, the one at ${seconds(plan.cut_seconds)}` : "from the start and with no frame";
  const end = lastFrame ? " If it can end on the last frame, the video's ending stays." : "";
  byId("handoff-request").textContent = `Ask any generator for ${seconds(plan.seconds)}, ${start}.${end}`;
  byId("handoff-frames").replaceChildren(...links);
  byId("handoff-prompt").value = prompt;
  byId("copy-prompt").textContent = "Copy the prompt";
  byId("handoff").hidden = false;
}

function setOptions(select, values, chosen) {
  select.replaceChildren(...values.map((value) => element("option", { value }, value || "Choose…")));
  select.value = chosen;
}

function describe(plan, parts) {
  if (parts.length) return `Generate ${counted(parts.length, "clip")}, one from each of these prompts, and join them:`;
  const kept = plan.cut_seconds ? `Keep the first ${seconds(plan.cut_seconds)}, and generate` : "Generate";
  const ending = plan.resume_seconds === null ? "" : `, then go on with the take from ${seconds(plan.resume_seconds)}`;
  return `${kept} ${seconds(plan.seconds)} from this prompt${ending}:`;
}

async function showPlan(signal, onProgress) {
  const { generators } = await json("/v1/generators", { signal });
  setOptions(byId("generator"), ["", ...generators.filter((name) => name !== "takes")], shot.generator);
  byId("model").parentElement.hidden ||= !shot.model;
  if (!shot.generator) return;
  const path = `/v1/generators/${encodeURIComponent(shot.generator)}?${new URLSearchParams({ model: shot.model })}`;
  const { model, models, paid } = await json(path, { signal });
  setOptions(byId("model"), models, model);
  byId("model").parentElement.hidden = false;

  const body = requestWith({ generator: shot.generator, model, image: shot.image });
  const { plan, parts, price, most, stop_reason: reason } = await follow("/v1/plan", { body, signal }, onProgress);
  if (!plan) return note(check?.unsure ? "neuse buys nothing while it cannot tell. Answer its question above first." : reason);
  if (reading.doubtful && !shot.confirmed) return note("neuse may have misread the prompt. Correct its events, or confirm them, first.");
  const clips = parts.length ? parts : [plan];
  byId("plan-text").textContent = describe(plan, parts);
  const prompt = byId("plan-prompt");
  const planned = clips.map((clip) => clip.prompt).join("\n\n");
  prompt.readOnly = !plan.cut_seconds; // only a continuation can be reworded
  prompt.value = shot.ownPrompt?.planned === planned ? shot.ownPrompt.text : planned;
  prompt.oninput = () => change({ ownPrompt: { planned, text: prompt.value } });

  // A button starts the very request that was priced, capped at the amount that it shows.
  const offer = (button, cap, label) => {
    const unpriced = `${seconds(cap.seconds)} of footage${paid ? ", at your provider's price" : ""}`;
    button.textContent = label(cap.dollars ? dollars(cap.dollars) : unpriced);
    const caps = { budget_dollars: cap.dollars, budget_seconds: cap.seconds };
    button.onclick = () => {
      const wording = prompt.value === planned ? {} : { continuation_prompt: prompt.value };
      startJob({ ...body, repair: { ...body.repair, ...caps, ...wording } });
    };
  };
  offer(byId("approve-once"), price, (amount) => `Approve ${amount}`);
  offer(byId("approve-retries"), most, (amount) => `Approve up to ${amount}, with retries`);
  byId("approve-retries").hidden = most.seconds <= price.seconds && most.dollars <= price.dollars;
  byId("plan").hidden = false;
}

function choose(fields) {
  change(fields);
  showWay();
}

for (const radio of radios) radio.onchange = () => choose({ way: radio.value });
byId("generator").onchange = ({ target }) => choose({ generator: target.value, model: "" });
byId("model").onchange = ({ target }) => choose({ model: target.value });
byId("allow-cuts").onchange = ({ target }) => choose({ allowCuts: target.checked });
byId("cut").onchange = ({ target }) => choose({ cut: target.value === "" ? null : target.valueAsNumber });
byId("cut-here").onclick = () => {
  byId("cut").value = Math.floor(player().time * 1000) / 1000; // rounded down, since a cut moves on to the next frame
  choose({ cut: byId("cut").valueAsNumber });
};
byId("copy-prompt").onclick = async ({ target }) => {
  await navigator.clipboard.writeText(byId("handoff-prompt").value);
  target.textContent = "Copied";
};
takeFiles(byId("add-clip"), byId("way-hand"), async (files) => {
  const body = requestWith({ cut_seconds: handoffCut ?? shot.cut });
  const takes = await addFiles(files);
  if (takes.length) startJob({ ...body, repair: { ...body.repair, takes } });
});
