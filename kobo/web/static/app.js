// Conveniences. Every page works without them.
"use strict";

const POLL_MILLISECONDS = 1000;

// A form is posted once, however often its button is pressed. Disabling the button would drop its value.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.dataset.isSent) return event.preventDefault();
  form.dataset.isSent = "true";
  const button = event.submitter;
  if (button?.dataset.busy) [button.dataset.label, button.textContent] = [button.textContent, button.dataset.busy];
});

// The back button may bring a page back just as it was left.
window.addEventListener("pageshow", () => {
  for (const form of document.forms) delete form.dataset.isSent;
  for (const button of document.querySelectorAll("[data-label]:is(button)")) button.textContent = button.dataset.label;
});

function hasUnsavedEdit() {
  const form = document.querySelector("[data-guards-edit]");
  const fields = form && !form.dataset.isSent ? [...form.querySelectorAll("textarea")] : [];
  return fields.some((field) => field.value !== field.defaultValue || (field.name === "text" && document.querySelector("ins, del")));
}

window.addEventListener("beforeunload", (event) => {
  if (hasUnsavedEdit()) event.preventDefault();
});

document.addEventListener("input", ({ target }) => {
  const choice = target.dataset.checks && document.getElementById(target.dataset.checks);
  if (choice && target.value) choice.checked = true;
  if (target.name === "outcome" && target.value && target.form.elements.other) target.form.elements.other.value = "";
  if (target.dataset.mostBytes) {
    const most = Number(target.dataset.mostBytes);
    const size = [...target.files].reduce((total, file) => total + file.size, 0);
    target.setCustomValidity(size > most ? `An upload has at most ${most.toLocaleString()} bytes. Split it.` : "");
  }
});

// A choice made with a pointer filters at once. With the keyboard, every arrow key would be a choice.
let isPointing = false;
document.addEventListener("pointerdown", () => (isPointing = true));
document.addEventListener("keydown", () => (isPointing = false));
document.addEventListener("change", ({ target }) => {
  if (isPointing && target.matches(".filters select")) target.form.requestSubmit();
});

for (const button of document.querySelectorAll("[data-adds-row]")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    const row = button.previousElementSibling.cloneNode(true);
    for (const field of row.querySelectorAll("input")) field.value = "";
    button.before(row);
    row.querySelector("input").focus();
  });
}

// A page that shows something under way follows it, until it ends or leads elsewhere.
async function follow() {
  if (!document.querySelector("[data-is-changing]")) return;
  await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
  const address = new URL(location.href);
  address.searchParams.delete("done");
  const reply = await fetch(address).catch(() => null);
  if (reply?.redirected) return location.assign(reply.url);
  if (reply?.ok && !hasUnsavedEdit()) {
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const [shown, fresh] = [document, page].map((each) => each.querySelector("main"));
    const withoutNotice = (main) => main.textContent.replace(main.querySelector(".notice")?.textContent, "").replace(/\s+/g, " ");
    if (withoutNotice(shown) !== withoutNotice(fresh)) {
      shown.replaceWith(fresh);
      document.querySelector("#places").replaceWith(page.querySelector("#places"));
    }
  }
  follow();
}
follow();
