"use strict";
// <neuse-player> plays the videos inside it in step. The longest is the clock, and a shorter one holds its last frame.
// It sends "playerready" once they have loaded, and "playertime" whenever it shows another moment.
//
//   video[data-rate]          its frames a second
//   [data-action]             a button that calls the method of that name
//   [data-seek]               a button that goes to that time
//   [data-duration]           a timeline of that length, with the times of its samples in data-times
//   [data-confidences]        a label that shows a track's value at the playhead
const MAX_DRIFT_SECONDS = 0.1;
const ROUNDING_SECONDS = 0.001;
const LONG_STEP_SECONDS = 1;

const rateOf = (video) => Number(video.dataset.rate);
const frameAt = (video, seconds) => {
  const last = Math.round(video.duration * rateOf(video)) - 1;
  return Math.max(0, Math.min(Math.floor((seconds + ROUNDING_SECONDS) * rateOf(video)), last));
};
// A browser rounds the time that it is sent to, so a frame's very start may show the frame before.
const middleOfFrame = (video, seconds) => (frameAt(video, seconds) + 0.5) / rateOf(video);
const loaded = (video) =>
  new Promise((resolve) => (video.readyState ? resolve() : video.addEventListener("loadedmetadata", resolve)));

class Player extends HTMLElement {
  #listening = new AbortController();

  async connectedCallback() {
    this.videos = this.#all("video");
    await Promise.all(this.videos.map(loaded));
    if (!this.videos.length || !this.isConnected) return;
    this.leader = this.videos.reduce((a, b) => (b.duration > a.duration ? b : a));
    this.slider = this.querySelector(".transport input");
    this.slider.max = this.leader.duration;
    this.tracks = this.#all("[data-confidences]").map((label) => ({
      label,
      times: JSON.parse(label.closest("[data-times]").dataset.times),
      confidences: JSON.parse(label.dataset.confidences),
      estimated: label.dataset.estimated, // a 0 or 1 for each sample, or empty if all were measured
    }));
    this.heard = this.videos.findLast((video) => video.hasAttribute("data-sound"));
    for (const video of this.videos) Object.assign(video, { controls: false, muted: video !== this.heard });
    this.#button("mute").hidden = !this.heard;
    this.#button("fullScreen").hidden = !document.fullscreenEnabled;
    this.querySelector(".transport").hidden = false;
    this.#listen();
    this.#show();
    this.dispatchEvent(new Event("playerready", { bubbles: true }));
    if (this.hasAttribute("autoplay")) this.toggle();
  }

  disconnectedCallback() {
    this.#listening.abort();
  }

  /** When the frame on the screen starts, in seconds. */
  get time() {
    return frameAt(this.leader, this.leader.currentTime) / rateOf(this.leader);
  }

  seek(seconds) {
    for (const video of this.videos) video.currentTime = middleOfFrame(video, seconds);
    this.#show();
  }

  toggle() {
    const { leader } = this;
    if (!leader.paused) return this.#goTo(this.time);
    if (frameAt(leader, leader.currentTime) === frameAt(leader, Infinity)) this.seek(0);
    leader.play().catch(() => {}); // refused until the visitor has touched the page
    this.#follow(); // phones start a video only within the touch itself
  }

  back() {
    this.#goTo(this.time - 1 / rateOf(this.leader));
  }

  forward() {
    this.#goTo(this.time + 1 / rateOf(this.leader));
  }

  mute() {
    if (this.heard) this.heard.muted = !this.heard.muted;
    this.#show();
  }

  fullScreen() {
    if (document.fullscreenElement) document.exitFullscreen();
    else if (document.fullscreenEnabled) this.querySelector(".player").requestFullscreen();
  }

  #goTo(seconds) {
    for (const video of this.videos) video.pause();
    this.seek(seconds);
  }

  #listen() {
    const { signal } = this.#listening;
    this.leader.addEventListener("play", () => this.#tick());
    this.leader.addEventListener("pause", () => this.#follow());
    this.slider.addEventListener("input", () => this.seek(Number(this.slider.value)));
    this.addEventListener("click", (event) => this.#onClick(event));
    this.addEventListener("pointermove", (event) => event.buttons && event.pointerType === "mouse" && this.#scrub(event));
    document.addEventListener("keydown", (event) => this.#onKey(event), { signal });
  }

  #onClick(event) {
    const button = event.target.closest("[data-action], [data-seek]");
    if (button?.dataset.action) this[button.dataset.action]();
    else if (button) {
      this.#goTo(Number(button.dataset.seek));
      this.querySelector(".screens").scrollIntoView({ block: "nearest" });
    } else if (event.target.matches("video")) this.toggle();
    else this.#scrub(event);
  }

  #scrub(event) {
    const timeline = event.target.closest("[data-duration]");
    if (!timeline) return;
    const box = timeline.getBoundingClientRect();
    this.seek(((event.clientX - box.left) / box.width) * timeline.dataset.duration);
  }

  #onKey(event) {
    const typing = event.target.closest("textarea, select, input:not([type=range])");
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    // Space presses any other button, but on one that only moves the playhead it plays from there.
    const movesPlayhead = event.target.closest("[data-seek], [data-action=back], [data-action=forward]");
    if (event.key === " " && event.target.closest("button, summary") && !movesPlayhead) return;
    const actions = {
      " ": () => this.toggle(),
      k: () => this.toggle(),
      m: () => this.mute(),
      f: () => this.fullScreen(),
      ArrowLeft: () => (event.shiftKey ? this.#goTo(this.time - LONG_STEP_SECONDS) : this.back()),
      ArrowRight: () => (event.shiftKey ? this.#goTo(this.time + LONG_STEP_SECONDS) : this.forward()),
    };
    if (!(event.key in actions)) return;
    event.preventDefault();
    actions[event.key]();
  }

  #tick() {
    this.#follow();
    if (!this.leader.paused) requestAnimationFrame(() => this.#tick());
  }

  #follow() {
    const { leader } = this;
    for (const video of this.videos.filter((video) => video !== leader)) {
      const wanted = middleOfFrame(video, leader.currentTime);
      const allowed = MAX_DRIFT_SECONDS + 0.5 / Math.min(rateOf(video), rateOf(leader));
      if (!video.seeking && Math.abs(video.currentTime - wanted) > allowed) video.currentTime = wanted;
      if (leader.paused) video.pause();
      else if (video.paused && wanted < video.duration - allowed) video.play().catch(() => {});
    }
    this.#show();
  }

  #show() {
    const { leader, time } = this;
    this.slider.value = time;
    this.slider.setAttribute("aria-valuetext", `${time.toFixed(2)} seconds`);
    this.querySelector(".clock").textContent = `${time.toFixed(2)}\u00a0s · frame\u00a0${frameAt(leader, time)}`;
    const label = leader.paused ? "Play" : "Pause";
    if (this.#button("toggle").textContent !== label) this.#button("toggle").textContent = label;
    this.#button("mute").setAttribute("aria-pressed", this.heard?.muted ?? true);
    for (const timeline of this.#all("[data-duration]")) {
      timeline.style.setProperty("--now", Math.min(time / timeline.dataset.duration, 1));
    }
    for (const { label, times, confidences, estimated } of this.tracks) {
      const sample = times.findLastIndex((start) => start <= time + ROUNDING_SECONDS);
      label.textContent = `${estimated[sample] === "1" ? "estimated " : ""}${confidences[sample]}%`;
    }
    this.dispatchEvent(new Event("playertime", { bubbles: true }));
  }

  #all(selector) {
    return [...this.querySelectorAll(selector)];
  }

  #button(action) {
    return this.querySelector(`[data-action=${action}]`);
  }
}

customElements.define("neuse-player", Player);
