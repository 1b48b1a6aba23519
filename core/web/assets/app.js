// Pages are rendered by the server. This fetches them with the session, which
// is in localStorage because that, unlike a cookie, belongs to one port alone.
"use strict";

const root = document.documentElement;
const $ = (selector) => document.querySelector(selector);
const here = () => location.pathname + location.search;
const ask = (url, options) => fetch(url, { ...options, headers: { "Orchestrator-Session": localStorage.session ?? "" } });

let timer, latest = 0, shown, offline = false;

if (localStorage.theme) root.dataset.theme = localStorage.theme;
root.classList.add("loading");

// say shows a message until the next one. It lives outside the body, which is replaced.
const toast = Object.assign(document.createElement("div"), { className: "toast", role: "alert" });
function say(message) {
  toast.textContent = message;
}

// patch makes a node like another, and keeps focus, selection, typed text and open folds.
function patch(old, next) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  if (old.isEqualNode(next)) return;
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    if (name === "open") continue;
    if (!next.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== next.getAttribute(name)) old.setAttribute(name, next.getAttribute(name));
  }
  const wanted = [...next.childNodes], ids = new Set(wanted.map((node) => node.id));
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  let at = old.firstChild;
  for (const node of wanted) {
    let match = at;
    while (node.id && match && match.id !== node.id) match = match.nextSibling;
    if (match?.nodeName !== node.nodeName || match.id !== node.id) {
      old.insertBefore(node, at);
      continue;
    }
    while (at !== match) at = drop(at);
    patch(at, node);
    at = at.nextSibling;
  }
  while (at) at = drop(at);
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

// load shows the page in the address bar. If it is the one that is shown, it is patched.
async function load({ stay = false } = {}) {
  const turn = ++latest, url = here();
  clearTimeout(timer);
  try {
    const response = await ask(url), content = await response.text();
    if (turn !== latest) return;
    if (!response.headers.get("Content-Type")?.startsWith("text/html")) throw new Error(response.statusText);
    if (response.status === 401) localStorage.removeItem("session");
    show(new DOMParser().parseFromString(content, "text/html"), stay || url === shown);
    if (offline) say("");
    [shown, offline] = [url, false];
  } catch {
    if (turn !== latest) return;
    say("orchestrator does not answer, so this page is out of date. To open it again, run: orchestrator ui");
    offline = true;
  }
  root.classList.remove("loading");
  const seconds = offline ? 3 : document.body.dataset.refresh;
  if (seconds) timer = setTimeout(() => document.hidden || load(), seconds * 1000);
}

function show(page, stay) {
  document.title = page.title;
  if (stay) {
    const following = $("#live") && scrollY > 0 && innerHeight + scrollY >= root.scrollHeight - 8;
    patch(document.body, page.body);
    if (following) scrollTo(0, root.scrollHeight);
    return;
  }
  document.body = page.body;
  root.classList.remove("loading");
  const target = document.getElementById(location.hash.slice(1));
  if (target) target.scrollIntoView();
  else scrollTo(0, history.state?.top ?? 0);
  if (shown) $("main").focus({ preventScroll: true });
}

function go(url, options) {
  history.replaceState({ top: scrollY }, "");
  history.pushState(null, "", url);
  say("");
  return load(options);
}

async function enter(secret) {
  const response = await fetch("/session", { method: "POST", body: secret });
  if (response.ok) localStorage.session = await response.text();
  say(response.ok ? "" : (await response.json()).error);
}

async function start() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) {
    history.replaceState(null, "", here());
    await enter(code).catch((error) => say(error.message));
  }
  if (localStorage.session) await load();
  root.classList.remove("loading");
}

async function post(control, body) {
  if (control.busy) return;
  control.busy = true;
  try {
    const response = await ask("/api/v1" + control.dataset.post, { method: "POST", body }), answer = await response.json();
    say(answer.error ?? "");
    await (response.ok && "follow" in control.dataset ? go("/runs/" + answer.id) : load());
  } catch {
    say("orchestrator did not answer. Look at the history before you try again.");
  }
  control.busy = false;
}

const deeds = {
  theme() {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
  },
  leave: () => ask("/session", { method: "DELETE" }).finally(load),
  enter: (form) => enter(form.elements.token.value).then(() => (shown = undefined, load())),
  find(form) {
    history.replaceState(null, "", form.elements.q.value ? "/?" + new URLSearchParams(new FormData(form)) : "/");
    load({ stay: true });
  },
};

addEventListener("click", (event) => {
  if (event.target === toast) say("");
  const button = event.target.closest("button"), link = event.target.closest("a[href^='/']");
  if (button?.dataset.post) post(button);
  else if (button?.dataset.do) deeds[button.dataset.do]();
  else if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    go(link.getAttribute("href"), { stay: "stay" in link.dataset });
  }
});

addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.dataset.post) post(form, form.elements.message.value);
  else deeds[form.dataset.do](form);
});

addEventListener("input", (event) => event.target.type === "search" && deeds.find(event.target.form));

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea")) return;
  const step = { j: 1, k: -1 }[event.key];
  if (step) {
    const rows = [...document.querySelectorAll("[data-row], .turn summary")].filter((row) => row.checkVisibility());
    rows[Math.max(rows.indexOf(document.activeElement) + step, 0)]?.focus();
  } else if (event.key === "/" && $("[type=search]")) {
    event.preventDefault();
    $("[type=search]").focus();
  } else {
    $(`[data-key="${CSS.escape(event.key)}"]`)?.click();
  }
});

// This also fires for a link that is pasted into an open tab.
addEventListener("popstate", start);
addEventListener("visibilitychange", () => !document.hidden && localStorage.session && load());
addEventListener("DOMContentLoaded", () => {
  root.append(toast);
  start();
});
