// Checking the selected take, ranking all of them, and taking the user's word on an event.
import { byId, element, seconds } from "./dom.js";
import { showReading, showTakes, showVerdict } from "./inputs.js";
import { go } from "./navigation.js";
import { offerRepairs, showBetterTake } from "./repairing.js";
import { follow, json } from "./server.js";
import { change, goal, marksOf, selectedTake, shot, subject } from "./shot.js";
import { clearStage, present } from "./stage.js";
import { run, showError } from "./status.js";

const stage = byId("stage");
let reading; // of the goal on show
let readGoal = "";

export function showCheck() {
  const take = selectedTake();
  if (!shot.checked || !take) {
    clearStage();
    byId("marks").hidden = byId("repair").hidden = true;
  }
  byId("welcome").hidden = shot.checked;
  for (const id of ["stage", "marks", "repair"]) byId(id).inert = true;
  return run("stage", shot.checked ? "Reading the prompt" : "", async (signal, onProgress) => {
    if (!shot.checked) return;
    const body = goal();
    if (JSON.stringify(body) !== readGoal) reading = await json("/v1/spec", { body, signal });
    readGoal = JSON.stringify(body);
    showReading(reading);
    if (!take) return offerRepairs(reading, null);

    onProgress({ stage: `Checking ${take.name}` });
    const result = await follow("/page/check", { body: subject(reading), signal }, onProgress);
    await present(take.digest, result.html, signal);
    showMarks(take);
    offerRepairs(reading, result);
    showVerdict({ ...result, digest: take.digest });
    if (shot.takes.length === 1) return;

    const videos = shot.takes.map((each) => ({ ...each, marks: marksOf(each, reading) }));
    const { takes } = await follow("/v1/rank", { body: { ...body, videos }, signal }, onProgress);
    showTakes(takes);
    showBetterTake(!result.satisfied && takes[0].satisfied ? takes[0] : null);
  });
}

function showMarks(take) {
  const items = marksOf(take, reading).map(({ proposition, holds, start_seconds: start, end_seconds: end }) => {
    const stretch = `from ${seconds(start)} to ${end === undefined ? "the end" : seconds(end)}`;
    return element("li", { dir: "auto" }, `“${proposition}”: ${holds ? "yes" : "no"}, ${stretch}`);
  });
  byId("marks").querySelector("ul").replaceChildren(...items);
  Object.assign(byId("marks"), { hidden: !items.length, inert: false });
}

function answer(button) {
  const [take, about] = [selectedTake(), subject(reading)];
  const body = { ...about, step: Number(button.parentElement.dataset.step), met: button.value !== "no" };
  if (button.value === "here") body.at_seconds = Number(button.dataset.at);
  showError("");
  run("stage", "Taking your word", async (signal) => {
    const { marks } = await json("/v1/answer", { body, signal });
    take.answers.push(marks.slice(about.check.marks.length));
    change();
    go();
  });
}

stage.addEventListener("click", ({ target }) => target.matches(".answers button") && answer(target));

// An event that neuse missed may be anywhere, so the playhead's time is offered besides neuse's own.
stage.addEventListener("playertime", ({ target: { time } }) => {
  for (const button of stage.querySelectorAll(".answers [value=here]")) {
    button.hidden = !time || seconds(time) === seconds(Number(button.parentElement.dataset.at));
    button.textContent = `${button.dataset.words} at the playhead (${seconds(time)})`;
    button.dataset.at = time;
  }
});

byId("marks").querySelector("button").onclick = () => {
  selectedTake().answers.pop();
  change();
  go();
};
