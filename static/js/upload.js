// Sends a dump as the body of one request, then follows its import, which any worker can tell of.

const form = document.querySelector("#upload");
const [progress, failed, done, start, stop] = ["progress", "failed", "done", "start", "stop"].map((part) =>
  document.querySelector(`#upload-${part}`),
);
const POLL_MS = 700;
const isRunning = ({ stage }) => ["receiving", "importing"].includes(stage);
const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MS));
let sending = null;

function show(status) {
  const { stage, text, percent, field, url } = status;
  const isBusy = isRunning(status);
  form.querySelector("fieldset").disabled = start.disabled = isBusy;
  progress.hidden = !isBusy;
  stop.hidden = !sending;
  failed.hidden = !["failed", "interrupted"].includes(stage);
  done.hidden = stage !== "done";
  const place = [progress, failed, done].find((part) => !part.hidden)?.querySelector("p, span");
  // A screen reader speaks every change.
  if (place && place.textContent !== text) place.textContent = text;
  if (url) done.querySelector("a").href = url;

  // Nothing can be counted while the tables are looked for, nor while the indexes are built.
  const bar = progress.querySelector("progress");
  const isCounted = percent > 0 && percent < 100;
  if (isCounted) bar.value = percent;
  else bar.removeAttribute("value");
  progress.querySelector("span").textContent = isCounted ? `${percent}%` : "";

  for (const input of form.querySelectorAll(".input")) {
    input.ariaInvalid = !failed.hidden && input.id === `field-${field}` ? "true" : null;
    if (!input.ariaInvalid) continue;
    input.closest("details")?.toggleAttribute("open", true);
    input.focus();
  }
}

// XMLHttpRequest, since fetch tells nothing of an upload's progress.
function ask(method, url, query, file) {
  const request = new XMLHttpRequest();
  request.open(method, `${url}?${query}`);
  // With this, an ended session is answered as it is for the rest of the page.
  request.setRequestHeader("HX-Request", "true");
  request.setRequestHeader("X-CSRFToken", form.elements.csrf_token.value);
  if (file) {
    sending = request;
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.upload.onprogress = ({ loaded, total }) =>
      show({ stage: "receiving", text: form.dataset.sending, percent: Math.floor((100 * loaded) / total) });
  }
  return new Promise((resolve) => {
    request.onabort = () => resolve({ stage: null });
    request.onloadend = () => {
      if (file) sending = null;
      resolve(answerOf(request));
    };
    request.send(file);
  });
}

function answerOf(request) {
  if (request.getResponseHeader("Content-Type") === "application/json") return JSON.parse(request.responseText);
  if (request.getResponseHeader("HX-Redirect")) location.assign(request.getResponseHeader("HX-Redirect"));
  if (request.getResponseHeader("HX-Refresh")) location.reload();
  const said = new DOMParser().parseFromString(request.responseText, "text/html").querySelector(".notice > div");
  const text = said?.textContent ?? (request.status === 413 ? form.dataset.tooLarge : form.dataset.lost);
  return { stage: "failed", text, mayPass: request.status === 0 || request.status >= 500 };
}

async function follow(name, isAwaited) {
  for (;;) {
    const status = await ask("GET", form.dataset.status, new URLSearchParams({ name }));
    if (status.stage === "done" && isAwaited) return location.replace(status.url);
    // An import goes on while the console is out of reach.
    if (!status.mayPass) show(status);
    if (!status.mayPass && !isRunning(status)) return;
    isAwaited ||= isRunning(status);
    await pause();
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (start.disabled) return;
  const [file] = form.querySelector("[type=file]").files;
  const query = new URLSearchParams(new FormData(form));
  const changed = Math.max(0, Math.floor(file.lastModified / 1000));
  query.delete("csrf_token");
  for (const pair of Object.entries({ file: file.name, size: file.size, changed_at: changed })) query.set(...pair);
  show({ stage: "receiving", text: form.dataset.sending });

  let refusal = await ask("POST", form.dataset.check, query);
  if ("stage" in refusal) return show(refusal);
  // So that a reload finds this upload again.
  history.replaceState(history.state, "", `?${new URLSearchParams({ name: query.get("name") })}`);
  refusal = await ask("POST", form.action, query, file);
  if ("stage" in refusal) show(refusal);
  else follow(query.get("name"), true);
});

stop.addEventListener("click", () => sending?.abort());
addEventListener("beforeunload", (event) => sending && event.preventDefault());

const named = new URLSearchParams(location.search).get("name");
if (named) follow(named, false);
