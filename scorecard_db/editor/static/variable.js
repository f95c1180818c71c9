// The chosen variable: its heading and controls, its charts, and the table of its bins.
import { binChart, chartLegend, periodChart } from "./charts.js";
import { amount, button, choice, drag, entry, fixed, html, percent, rate, rateName, sentence } from "./dom.js";

const OTHER = -2;
const NEW_GROUP = "new";

function controls(state, edit, act) {
  const { variable } = state;
  if (!variable.on_card) return variable.bins.length > 0 && button("add", "Add to the card", () => edit("add"), { class: "primary" });
  const disabled = !variable.editable;
  const shapes = variable.shapes.map((shape) => [shape, shape]);
  const setCodes = (typed) => edit("set_special", { codes: typed });
  const others = state.variables.filter((each) => each.on_card && each.name !== variable.name);
  const isAlone = !variable.frozen && others.every((each) => each.frozen);
  return [
    shapes.length > 0 && html("label", {}, "Shape", choice("shape", "Shape of risk", shapes, variable.shape, (shape) => edit("set_shape", { shape }), { disabled })),
    variable.special != null && html("label", {}, "Special codes", entry("special", "Special codes", variable.special, setCodes, { disabled, placeholder: "none", size: 9 })),
    html("span", { class: "spacer" }),
    others.length > 0 && (isAlone
      ? button("freeze", "Unfreeze the others", () => act("unfreeze"))
      : button("freeze", "Freeze the others", () => act("freeze", { but: variable.name }), { title: "Edits then move only this variable's points, and the base" })),
    variable.frozen && button("unfreeze", "Unfreeze", () => edit("unfreeze")),
    button("rebin", "Bin afresh", () => edit("rebin"), { disabled }),
    button("drop", "Drop", () => edit("drop"), { class: "danger" }),
  ];
}

// A category is dragged to another row, or sent there with the arrow keys and Enter.
function chip(variable, category, edit) {
  const attributes = { class: "chip", title: `${category.label}: ${percent(category.samples[0].share)} of the training rows` };
  if (!variable.editable || category.value == null) return html("span", { ...attributes, class: "chip still" }, category.label);
  let target = null;
  const rows = () => [...node.closest("table").querySelectorAll("[data-group]")];
  const aim = (row) => {
    target = row === node.closest("tr") ? null : row;
    rows().forEach((each) => each.classList.toggle("target", each === target));
  };
  const commit = () => {
    const to = target?.dataset.group;
    aim(null);
    if (to) edit("regroup", { categories: [category.value], to: to === NEW_GROUP ? null : Number(to) });
  };
  const step = (by) => aim(rows()[rows().indexOf(target ?? node.closest("tr")) + by] ?? target);
  const onkeydown = (event) => {
    const action = { ArrowUp: () => step(-1), ArrowDown: () => step(1), Enter: commit, Escape: () => aim(null) }[event.key];
    if (action) event.preventDefault();
    action?.();
  };
  const onpointerdown = (start) => {
    const follow = (event) => {
      node.style.translate = `${event.clientX - start.clientX}px ${event.clientY - start.clientY}px`;
      aim(rows().find((row) => event.clientY >= row.getBoundingClientRect().top && event.clientY < row.getBoundingClientRect().bottom));
    };
    drag(start, follow, (released) => {
      node.style.translate = "";
      released ? commit() : aim(null);
    });
  };
  const live = { type: "button", "data-key": `category ${category.value}`, onkeydown, onpointerdown, onblur: () => aim(null) };
  const node = html("button", { ...attributes, ...live }, category.label);
  return node;
}

function binCell(variable, bin, edit) {
  const disabled = !variable.editable;
  const own = variable.fine.filter((fine) => fine.bin === bin.id);
  const chips = variable.groups && own.map((category) => chip(variable, category, edit));
  if (bin.id >= 0 && variable.groups) return chips;
  if (bin.id >= 0) return bin.label;
  const joins = variable.bins.filter((each) => each.id >= 0).map((each) => [each.id, `join bin ${each.id}`]);
  const treatments = [...variable.treatments.map((treatment) => [treatment, treatment]), ...joins];
  const treat = (treatment) => edit("set_treatment", { bin: bin.id, treatment });
  return [html("span", { class: "apart" }, bin.label), choice(`treat ${bin.id}`, `Treatment of ${bin.label}`, treatments, bin.treatment, treat, { disabled }), chips];
}

function cutCell(variable, bin, edit) {
  const cut = bin.id > 0 && variable.fine.find((fine) => fine.bin === bin.id).cut;
  const move = (to) => edit("move_cut", { cut, to });
  const width = `${Math.max(...variable.fine.map((fine) => fine.cut?.length ?? 0), 3) + 2}ch`;
  return html("td", { class: "number lower" }, cut && entry(`from ${bin.id}`, `Lower cut of bin ${bin.id}`, cut, move, { disabled: !variable.editable, style: { width } }));
}

function pointsCell(variable, bin, edit) {
  const fix = (typed) => edit("fix_points", { bin: bin.id, points: typed === "" ? null : typed });
  const title = bin.fixed ? "Fixed. Clear the box to let the fit decide" : "Type a number to fix these points";
  const box = entry(`points ${bin.id}`, `Points of ${bin.label}`, amount(bin.points), fix, { title, class: bin.fixed && "fixed", disabled: !variable.fixable });
  return html("td", { class: "number points" }, box);
}

function remarks(bin) {
  const was = bin.before != null && bin.before !== bin.points && html("span", { class: "was" }, `was ${amount(bin.before)}`);
  const badge = (text, title) => html("span", { class: "badge review", title }, text);
  const held = bin.fixed ? badge("fixed", bin.constraint)
    : bin.follows ? badge(bin.follows, "Too few training rows fall here to fit its own points")
    : bin.binds && badge("held", `A rule holds these points: ${bin.constraint}`);
  return html("td", { class: "remarks" }, was, held);
}

// The table names only the largest categories, so any can also be moved by its name.
function typedMove(variable, edit) {
  const groups = [[null, "a new group"], ...variable.bins.filter((bin) => bin.id >= 0).map((bin) => [bin.id, `bin ${bin.id}`]), [OTHER, "other"]];
  const into = choice("into", "The bin to move it to", groups, null, () => {});
  const move = (category) => edit("regroup", { categories: [category], to: groups[into.selectedIndex][0] });
  return html("label", {}, "Move to", into, entry("move", "The category to move", "", move, { size: 16, placeholder: "category, Enter" }));
}

function binTable(state, edit) {
  const { variable, samples } = state;
  const ticked = () => [...table.querySelectorAll("[type=checkbox]:checked")].map((box) => Number(box.value));
  const merge = button("merge", "Merge ticked bins", () => edit("merge", { bins: ticked() }), { disabled: true });
  const tick = (bin) => html("input", {
    type: "checkbox", value: bin.id, "data-key": `tick ${bin.id}`, "aria-label": `Tick bin ${bin.id}`, disabled: !variable.editable,
    onchange: () => (merge.disabled = ticked().length < 2),
  });
  const row = (bin) => html(
    "tr",
    { "data-group": variable.groups && bin.id >= OTHER && bin.id !== -1 && String(bin.id), class: !bin.samples[0].rows && "empty" },
    html("td", { class: "id" }, bin.id >= 0 ? html("label", {}, tick(bin), bin.id) : fixed(bin.id, 0)),
    html("td", { class: "bin" }, binCell(variable, bin, edit)),
    variable.ranges && cutCell(variable, bin, edit),
    pointsCell(variable, bin, edit),
    remarks(bin),
    html("td", { class: "number wide" }, fixed(bin.samples[0].rows, 0)),
    bin.samples.map((figures, at) => [
      html("td", { class: at ? "number wide share" : "number" }, percent(figures.share)),
      html("td", { class: "number", title: figures.rate != null && `${rate(state, figures.low)} to ${rate(state, figures.high)}` }, rate(state, figures.rate)),
    ]),
  );
  const heading = (text, kind = "number") => html("th", { class: kind, scope: "col" }, text);
  const table = html(
    "table",
    { class: variable.groups ? "bins grouped" : "bins" },
    html("thead", {},
      html("tr", { class: "groups" }, html("td", { colspan: variable.ranges ? 5 : 4 }), samples.map((sample, at) => [
        !at && html("td", { class: "wide" }), html("td", { class: at > 0 && "wide" }), html("th", { class: "number" }, html("span", {}, sample.name)),
      ])),
      html("tr", {}, heading("Id", "id"), heading("Bin", "bin"), variable.ranges && heading(variable.closed === "left" ? "From" : "Above"), heading("Points", "number points"), html("td"), heading("Rows", "number wide"),
        samples.map((_, at) => [heading("Share", at ? "number wide share" : "number"), heading(rateName(state))]))),
    html("tbody", {}, variable.bins.map(row),
      variable.groups && variable.editable && html("tr", { "data-group": NEW_GROUP, class: "new" }, html("td"), html("td", { colspan: 4 + 2 * samples.length }, "Move a category here for a new group"))),
  );
  const split = variable.ranges && html("label", {}, "New cut at", entry("split", "New cut at", "", (at) => edit("split", { at }), { size: 10, placeholder: "value, Enter" }));
  return [html("div", { class: "scrolls" }, table), variable.editable && html("div", { class: "controls" }, merge, split || typedMove(variable, edit))];
}

function hint(variable) {
  if (variable.frozen) return "This variable is frozen: no refit moves its points. You can still type a bin's points.";
  if (!variable.editable) return variable.why;
  return variable.ranges
    ? "Drag a cut, or double-click to add one. From the keyboard: ← → then Enter moves a cut, and Delete removes it."
    : "Drag a category in the table to another bin. From the keyboard: ↑ ↓ then Enter.";
}

export function variablePanel(state, width, act) {
  const { variable } = state;
  if (!variable) return html("p", { class: "absent" }, "This table has no column that could be a variable.");
  const edit = (action, keywords = {}) => act(action, { variable: variable.name, ...keywords });
  const facts = [variable.kind, variable.iv != null && `IV ${fixed(variable.iv, 3)}`, !variable.on_card && "off the card"];
  return [
    html("h2", {}, html("bdi", {}, variable.name), html("small", {}, facts.filter(Boolean).join(", ")), variable.frozen && html("span", { class: "badge frozen" }, "frozen")),
    variable.description && html("p", { class: "note" }, variable.description),
    !variable.on_card && html("p", { class: "note" }, `${sentence(variable.why)}.`),
    html("div", { class: "controls" }, controls(state, edit, act)),
    variable.notices.map((notice) => html("p", { class: "notice review" }, sentence(notice))),
    variable.bins.length > 0 && [binChart(state, width, edit), chartLegend(state)],
    variable.on_card && [html("p", { class: "note" }, hint(variable)), binTable(state, edit)],
    variable.periods && [
      html("h3", {}, `${rateName(state)} by period`, html("small", {}, html("bdi", {}, variable.periods.by), ", all samples together")),
      periodChart(state, width),
    ],
  ];
}
