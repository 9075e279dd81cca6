// The frame around every page: navigation, the project, the theme, and notices.

import { go } from "./address.js";
import { announce, news, request, session } from "./api.js";
import { fill, h } from "./dom.js";
import { _, phrase } from "./language.js";
import { choice, iconButton, region, toast } from "./parts/controls.js";
import { icon } from "./parts/icons.js";

const NOT_ON = phrase("Your memory is not on: only what you save on purpose is kept. Turn it on under Your data.");
const CONSENT = {
  off: phrase("Your memory is off: nothing is kept or recalled. Turn it on under Your data."),
  just_chat: NOT_ON,
  asked: NOT_ON,
  unasked: NOT_ON,
};

const brand = () => h("span.brand", h("img", { src: "memory/assets/icon.svg", alt: "" }), h("span", "Remembot"));

export const whose = ({ name, account }) => (name ? `${name} (${account})` : account);

export function shell(pages) {
  const main = h("main");
  const live = h("span.live", { role: "status" });
  const links = Object.entries(pages).map(([name, { label, picture }]) =>
    h("a", { href: `#${name}` }, icon(picture), h("span", _(label))),
  );
  const projects = region(async () => [session.me.projects, session.project], projectChoice);
  const notices = region(
    async () => noticesFor(session.me),
    (texts) => texts.map((text) => h("p.notice", text)),
  );
  news.addEventListener("connection", ({ detail: up }) => {
    live.dataset.hue = up ? "restored" : "forgotten";
    fill(live, h("span", up ? _("Live") : _("Offline")));
  });
  const node = h(
    "div.shell",
    h("button.skip", { onclick: () => main.querySelector("h1").focus() }, _("Skip to the page")),
    h(
      "aside",
      brand(),
      projects.node,
      h("nav", { "aria-label": _("Pages") }, links),
      h(
        "footer",
        live,
        iconButton("theme", _("Switch between light and dark"), switchTheme),
        iconButton("leave", _("Sign out"), signOut),
      ),
    ),
    h("div.page", h("p.whose", _("Memory of {name}", { name: h("bdi", whose(session.me)) })), notices.node, main),
  );
  const mark = (name) => links.forEach((link) => link.setAttribute("aria-current", link.hash === `#${name}` && "page"));
  return { node, main, mark, parts: [projects, notices] };
}

export const door = (title, advice, action) =>
  h("main.door", h("div.card", brand(), h("h1", title), h("p.muted", advice), action));

function projectChoice([projects, chosen]) {
  if (!projects.length) return null;
  const options = projects.map(({ id, name, archived }) => [id, archived ? _("{name} (archived)", { name }) : name]);
  const select = choice(_("Project"), [["", _("No project")], ...options], () =>
    go({ project: Number(select.value) || null }),
  );
  select.value = chosen ?? "";
  select.dataset.key = "project";
  select.title = _("Look into a project. Your chat stays where it is.");
  return select;
}

const noticesFor = ({ sample, consent, admitted }) =>
  [
    sample && _("Sample data: Maya and everything here are made up, and are deleted when the demo ends."),
    CONSENT[consent] && _(CONSENT[consent]),
    !admitted && _("The operator has not let you in, so you can see and forget, but not add."),
  ].filter(Boolean);

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
}

/** Switching back to the system's own theme follows the system again. */
function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  if ((localStorage.getItem("theme") ?? system) !== system) localStorage.removeItem("theme");
  else localStorage.setItem("theme", system === "dark" ? "light" : "dark");
  applyTheme();
}

const signOut = () =>
  request("DELETE", "session").then(
    () => announce("signed-out"),
    (error) => toast(error.message),
  );
