// The middle of the page, which holds the server's HTML of a check or a job.
import { byId } from "./dom.js";
import { elementsOf } from "./server.js";

const stage = byId("stage");
export const player = () => stage.querySelector("neuse-player");
let shownSubject = "";

/** Show a result. If it is about the same take or job as the one before, the playhead stays where it is. */
export async function present(subject, html, signal) {
  const elements = await elementsOf(html);
  signal.throwIfAborted();
  const time = subject === shownSubject && player()?.leader ? player().time : 0;
  const hadFocus = stage.contains(document.activeElement) || document.activeElement === document.body;
  stage.replaceChildren(elements);
  stage.inert = false;
  if (time) player()?.addEventListener("playerready", ({ target }) => target.seek(time));
  if (hadFocus) stage.focus({ preventScroll: true });
  if (subject !== shownSubject) stage.parentElement.scrollIntoView({ block: "start" });
  shownSubject = subject;
}

export function clearStage() {
  stage.replaceChildren();
  shownSubject = "";
}
