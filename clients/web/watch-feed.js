// The live timeline. It keeps the newest in sight unless the person has scrolled up.
import { timelineItem } from "./timeline.js";
import { element } from "./watch-parts.js";

const ITEMS_MAX = 1000;

// How near the end still counts as being there.
const END_SLACK_PX = 24;

const feed = element("feed");
const list = element("timeline");

export class Feed {
  /** Of the last event that was added. */
  seq = 0;
  #missed = 0;
  #isFollowing = true;
  #scrollTop = 0;
  #frame = 0;

  constructor() {
    const observer = new ResizeObserver(() => this.#keepUp());

    observer.observe(feed);
    observer.observe(list);
    this.#follow(true);
    feed.addEventListener("scroll", () => this.#onScroll());
    element("newest").addEventListener("click", () => {
      this.#follow(true);
      this.#keepUp();
      feed.focus();
    });
  }

  /** @param {import("./timeline.js").SessionEvent} event */
  add(event) {
    const item = timelineItem(event);

    this.seq = event.seq ?? this.seq;
    this.#miss(event.dropped ?? 0);
    if (!item) return;

    // A command's end takes the place of its start.
    const start = event.type === "exec" && list.querySelector(`[data-run="${Number(event.run)}"]`);
    if (event.type === "exec" && event.state === "started") item.dataset.run = event.run;
    if (start && event.state === "ended") {
      item.querySelector("time")?.replaceWith(...start.querySelectorAll("time"));
      start.replaceWith(item);
    } else {
      list.append(item);
    }

    if (list.childElementCount > ITEMS_MAX) {
      list.children[0].remove();
      this.#miss(1);
    }
    // A list that is full need not change its size.
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#keepUp());
  }

  /** @param {number} count */
  #miss(count) {
    if (count === 0) return;
    this.#missed += count;
    element("missed").hidden = false;
    element("missed").textContent = `Earlier events that are not shown: ${this.#missed.toLocaleString("en")}`;
  }

  /** @param {boolean} isFollowing */
  #follow(isFollowing) {
    this.#isFollowing = isFollowing;
    element("newest").hidden = isFollowing;
    // The browser holds the view still when old items go, which would look like scrolling up.
    feed.style.overflowAnchor = isFollowing ? "none" : "auto";
  }

  #keepUp() {
    if (!this.#isFollowing) return;
    feed.scrollTop = feed.scrollHeight;
    this.#scrollTop = feed.scrollTop;
  }

  #onScroll() {
    if (feed.scrollHeight - feed.scrollTop - feed.clientHeight <= END_SLACK_PX) this.#follow(true);
    else if (feed.scrollTop < this.#scrollTop) this.#follow(false);
    this.#scrollTop = feed.scrollTop;
  }
}
