// Which of its two views the page shows: a take of the shot, or the job that the address names.
import { shotId } from "./shot.js";

export const shownJob = () => new URLSearchParams(location.search).get("job");
export const addressOf = (job) => `/?${new URLSearchParams({ shot: shotId, ...(job && { job }) })}`;

/** Show a job, or with none the selected take, as it is now. */
export function go(job = null) {
  if (job !== shownJob()) history.pushState(null, "", addressOf(job));
  dispatchEvent(new Event("popstate"));
}
