// The blind study: one pair at a time.
import { elementsOf, request } from "./server.js";

const WATCH_SECONDS = 1; // a key that is pressed twice must not answer for videos that were never seen
const [study, error] = ["study", "error"].map((id) => document.getElementById(id));
let busy = false;

async function show(path, before = async () => {}) {
  if (busy) return;
  busy = true;
  try {
    await before();
    study.replaceChildren(await elementsOf(await (await request(path)).text()));
    error.hidden = true;
  } catch ({ message }) {
    Object.assign(error, { textContent: message, hidden: false });
  }
  busy = false;
}

study.addEventListener("playertime", ({ target: player }) => {
  if (player.time < WATCH_SECONDS && !player.leader.ended) return;
  for (const button of study.querySelectorAll(".choices button")) button.disabled = false;
});

study.addEventListener("click", ({ target }) => {
  const [choice, back] = [".choices button", "[data-pair]"].map((selector) => target.closest(selector));
  if (back) show(`/study/pairs/${back.dataset.pair}`);
  if (!choice || choice.disabled) return;
  const answer = { method: "PUT", body: { choice: Number(choice.value) } };
  show("/study/next", () => request(`/study/pairs/${choice.parentElement.dataset.number}`, answer));
});

document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const buttons = [...study.querySelectorAll("[aria-keyshortcuts]")];
  buttons.find((button) => button.getAttribute("aria-keyshortcuts") === event.key)?.click();
});

show("/study/next");
