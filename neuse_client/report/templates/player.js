"use strict";
// Plays a page's videos in step. The longest is the clock, and a shorter one holds its last frame.
const videos = [...document.querySelectorAll("video")];
const [button, slider, clock] = ["play", "time", "clock"].map((id) => document.getElementById(id));
const MAX_DRIFT_SECONDS = 0.1;
const STEP_SECONDS = 0.25;
const leader = () => videos.reduce((a, b) => (b.duration > a.duration ? b : a));
const tracks = [...document.querySelectorAll("[data-confidences]")].map((element) => ({
  element,
  times: JSON.parse(element.closest("[data-times]").dataset.times),
  confidences: JSON.parse(element.dataset.confidences),
}));

function show() {
  const { currentTime, duration, paused } = leader();
  slider.value = currentTime;
  slider.setAttribute("aria-valuetext", `${currentTime.toFixed(1)} seconds`);
  clock.textContent = `${currentTime.toFixed(1)} / ${duration.toFixed(1)} s`;
  const label = paused ? "Play" : "Pause";
  if (button.textContent !== label) button.textContent = label;
  for (const timeline of document.querySelectorAll("[data-duration]")) {
    timeline.style.setProperty("--now", Math.min(currentTime / timeline.dataset.duration, 1));
  }
  for (const { element, times, confidences } of tracks) {
    element.textContent = `${confidences[times.findLastIndex((time) => time <= currentTime + 0.001)]}%`;
  }
}

function follow() {
  const lead = leader();
  for (const video of videos.filter((video) => video !== lead)) {
    const wanted = Math.min(lead.currentTime, video.duration);
    const allowed = lead.paused ? 0.001 : MAX_DRIFT_SECONDS;
    if (!video.seeking && Math.abs(video.currentTime - wanted) > allowed) video.currentTime = wanted;
    if (lead.paused) video.pause();
    else if (video.paused && wanted < video.duration - MAX_DRIFT_SECONDS) video.play().catch(() => {});
  }
  show();
}

function tick() {
  follow();
  if (!leader().paused) requestAnimationFrame(tick);
}

function seek(seconds) {
  for (const video of videos) video.currentTime = Math.max(0, Math.min(seconds, video.duration));
  show();
}

function toggle() {
  if (!leader().paused) return leader().pause();
  if (leader().ended) seek(0);
  leader().play().catch(() => {}); // refused until the visitor has touched the page
  follow(); // phones start a video only within the touch itself
}

function onKey(event) {
  const moves = { ArrowLeft: -STEP_SECONDS, ArrowRight: STEP_SECONDS };
  if (event.key in moves) seek(leader().currentTime + moves[event.key]);
  else if (event.key === "k" || (event.key === " " && !event.target.closest("button, summary"))) toggle();
  else return;
  event.preventDefault();
}

function start() {
  slider.max = leader().duration;
  button.parentElement.hidden = false;
  for (const video of videos) {
    video.controls = false;
    video.addEventListener("click", toggle);
  }
  leader().addEventListener("play", tick);
  leader().addEventListener("pause", follow);
  button.addEventListener("click", toggle);
  slider.addEventListener("input", () => seek(Number(slider.value)));
  onPlainKey(onKey);
  for (const link of document.querySelectorAll("[data-seek]")) {
    link.addEventListener("click", () => seek(Number(link.dataset.seek)));
  }
  for (const timeline of document.querySelectorAll("[data-duration]")) {
    const scrub = (event) => {
      const box = timeline.getBoundingClientRect();
      seek(((event.clientX - box.left) / box.width) * timeline.dataset.duration);
    };
    timeline.addEventListener("click", scrub);
    timeline.addEventListener("pointermove", (event) => event.buttons && event.pointerType === "mouse" && scrub(event));
  }
  show();
  if (document.querySelector("[data-autoplay]")) toggle();
}

function onPlainKey(handle) {
  document.addEventListener("keydown", (event) => event.ctrlKey || event.metaKey || event.altKey || handle(event));
}

const loaded = (video) =>
  new Promise((resolve) => (video.readyState ? resolve() : video.addEventListener("loadedmetadata", resolve)));
if (videos.length) Promise.all(videos.map(loaded)).then(start);

// A held key must not answer for videos that were never seen.
onPlainKey((event) => {
  const targets = [...document.querySelectorAll("[aria-keyshortcuts]")];
  if (!event.repeat) targets.find((target) => target.getAttribute("aria-keyshortcuts") === event.key)?.click();
});
