"use strict";

const filters = document.getElementById("filters");
const jobs = [...document.querySelectorAll("[data-status]")];
const groups = [...document.querySelectorAll("[data-group]")];

function applyFilters() {
  const chosen = new FormData(filters);
  const statuses = chosen.getAll("status");
  const target = chosen.get("target");
  const words = chosen.get("words").toLowerCase().split(/\s+/);
  for (const job of jobs) {
    const name = job.dataset.name.toLowerCase();
    const matches =
      (statuses.length === 0 || statuses.includes(job.dataset.status)) &&
      (target === "" || target === job.dataset.target) &&
      words.every((word) => name.includes(word));
    job.classList.toggle("out", !matches);
  }
  for (const group of groups) {
    group.hidden = !group.querySelector("[data-status]:not(.out)");
  }
  document.getElementById("nothing").hidden = groups.some((group) => !group.hidden);
}

function openStory(hash) {
  const story = document.getElementById(hash.slice(1));
  for (const fold of [story, story?.closest(".part")]) fold?.setAttribute("open", "");
}

// A log's last lines say the most.
function showEnd(event) {
  const log = event.target.matches(".log, .story") && event.target.querySelector(".log > pre");
  if (log) log.scrollTop = log.scrollHeight;
}

filters.hidden = jobs.length === 0;
filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", (event) => openStory(event.target.closest("a")?.hash ?? ""));
document.addEventListener("toggle", showEnd, true);
openStory(location.hash);
