// The editor on screen. It draws the state that Python sends, and sends back what the user asks: it computes no figure.
import { button, html, plural, sentence } from "./dom.js";
import { editHistory, figures, lastChange, sqlPanel, toolbar, variableList } from "./panels.js";
import { variablePanel } from "./variable.js";

// Replaces a part of the page if what it shows has changed, and keeps the focus, and any half-typed text, in place.
function redraw(part, shown, draw) {
  const signature = JSON.stringify(shown);
  if (part.signature === signature) return;
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  const typed = focused?.type === "text" && focused.value !== focused.defaultValue ? focused.value : null;
  const { scrollTop } = part;
  part.signature = signature;
  part.replaceChildren(...html("div", {}, draw()).childNodes);
  part.scrollTop = scrollTop;
  if (!focused) return;
  const again = [...part.querySelectorAll("[data-key]:not(:disabled)")].find((each) => each.dataset.key === focused.dataset.key);
  (again ?? part).focus({ preventScroll: true });
  if (again && typed != null) again.value = typed;
}

function download({ name, text }) {
  const address = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  html("a", { href: address, download: name }).click();
  URL.revokeObjectURL(address);
}

// Draws the editor in `host`. `send` carries a request to Python. The result takes Python's messages, and
// `{type: "lost", text}` from the connection itself.
export function mount(host, send) {
  let state = null;
  let sql = null;
  let refusal = null;
  let lost = null;
  let working = "Opening";

  const part = (tag, kind, attributes = {}) => html(tag, { class: kind, tabindex: -1, ...attributes });
  const title = html("h1", {}, "Scorecard");
  const status = html("p", { class: "status", role: "status" });
  const [tools, tiles, alerts] = [part("div", "tools"), part("section", "figures"), part("div", "alerts", { role: "alert" })];
  const [list, chosen, code] = [part("div", "list"), part("section", "chosen"), part("section", "sql", { hidden: true })];
  const [last, past] = [part("section", "last"), part("section", "past")];
  const filter = html("input", {
    type: "search", placeholder: "Find a variable", "aria-label": "Find a variable", oninput: () => draw(),
    onkeydown: (event) => {
      const first = list.querySelector("button");
      if (event.key === "Enter") first?.click();
      if (event.key !== "ArrowDown") return;
      event.preventDefault();
      first?.focus();
    },
  });
  const centre = html("div", { class: "centre" }, code, chosen);
  const root = html(
    "div",
    { class: "sdb-editor", tabindex: -1, onkeydown: shortcut },
    html("div", { class: "top" }, html("header", {}, html("div", {}, html("p", { class: "kind" }, "Bin editor"), title), status, tools), tiles, alerts),
    html("div", { class: "body" }, html("nav", { "aria-label": "Variables" }, filter, list), centre, html("aside", {}, last, past)),
  );

  function act(action, keywords = {}) {
    if (action === "choose") sql = null;
    refusal = null;
    working ??= "Working";
    send({ action, keywords, version: state?.version });
    draw();
  }

  function closeSql() {
    sql = null;
    draw();
    tools.querySelector("[data-key=sql]").focus();
  }

  function shortcut(event) {
    const key = event.key.toLowerCase();
    const isTyping = event.target.type === "text" && event.target.value !== event.target.defaultValue;
    if (key === "escape" && sql) closeSql();
    if (!(event.ctrlKey || event.metaKey) || !state || (isTyping && key !== "s")) return;
    const action = { z: event.shiftKey ? "redo" : "undo", y: "redo", s: "save" }[key];
    if (!action) return;
    event.preventDefault();
    tools.querySelector(`[data-key=${action}]`).click();
  }

  function drawStatus() {
    const saved = state?.out && (state.saved ? `Saved in ${state.out}` : `Edits are saved in ${state.out}`);
    const estimate = state?.estimate && `Estimate from ${plural(state.estimate, "row")}. Fitting all the rows`;
    const mode = lost ? "lost" : estimate ? "estimate" : working ? "working" : "ready";
    root.dataset.status = mode;
    root.setAttribute("aria-busy", String(mode === "working" || mode === "estimate"));
    status.textContent = { lost: "Not connected", estimate: `${estimate}…`, working: `${working}…`, ready: saved || "Up to date" }[mode];
    const dismiss = () => {
      refusal = null;
      draw();
    };
    redraw(alerts, [lost, refusal], () => [
      lost && html("p", { class: "notice review" }, lost),
      refusal && html("p", { class: "notice fail" }, html("span", {}, sentence(refusal)), button("dismiss", "Dismiss", dismiss, { class: "link" })),
    ]);
  }

  function draw() {
    drawStatus();
    root.classList.toggle("blank", !state);
    if (!state) return;
    const width = Math.floor(chosen.clientWidth);
    title.textContent = state.title;
    redraw(tools, [state.can_undo, state.can_redo], () => toolbar(state, act));
    redraw(tiles, state.samples, () => figures(state));
    redraw(list, [state.variables, state.chosen, filter.value], () => variableList(state, filter.value, act));
    // After a refusal it is drawn again, which puts back a cut that was dragged or a choice that was made.
    const frozen = state.variables.map((each) => each.frozen);
    if (width) redraw(chosen, [state.variable, state.version, frozen, width, refusal], () => variablePanel(state, width, act));
    redraw(last, [state.change, state.base_points], () => lastChange(state, act));
    redraw(past, state.history, () => editHistory(state, act));
    code.hidden = !sql;
    redraw(code, sql, () => sql && sqlPanel(sql, act, closeSql));
  }

  function receive(message) {
    lost = message.type === "lost" ? message.text : null;
    if (message.type === "working") working = message.text;
    if (message.type === "done") working = null;
    if (message.type === "refused") refusal = message.text;
    if (message.type === "file") download(message);
    const opensSql = message.type === "sql" && !sql;
    if (message.type === "sql") sql = message;
    if (message.type === "state") state = message;
    if (sql && state && !state.estimate && sql.version !== state.version) {
      sql.version = state.version;
      act("sql", { dialect: sql.dialect, source: sql.source });
    }
    draw();
    if (opensSql) code.querySelector("select").focus();
  }

  host.append(root);
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(centre);
  draw();
  return receive;
}
