// The page to work in.
import { showCheck } from "./checking.js";
import { byId } from "./dom.js";
import { showEvents, showTakes, startInputs } from "./inputs.js";
import { showJob, showShotJobs } from "./jobs.js";
import { shownJob } from "./navigation.js";
import { load } from "./shot.js";
import { run, stop } from "./status.js";

function show() {
  stop("repair");
  byId("job-actions").hidden = true;
  showTakes();
  showEvents();
  showShotJobs();
  if (shownJob()) showJob(shownJob());
  else showCheck();
}

run("load", "", async () => {
  await load();
  startInputs();
  addEventListener("popstate", show);
  show();
  byId("inputs").inert = byId("show-earlier").disabled = false;
});
