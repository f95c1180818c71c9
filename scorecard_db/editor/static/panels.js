// What surrounds the chosen variable: the card's figures, the list of variables, the last change and the history.
import { marker } from "./charts.js";
import { amount, button, choice, delta, fixed, html, plural, rate, svg } from "./dom.js";

const rankName = (state) => (state.logistic ? "Gini" : "R²");

export function toolbar(state, act) {
  // A control that is disabled loses the focus, so these only say that they are.
  const step = (action, text, possible, keys) =>
    button(action, text, () => possible && act(action), { "aria-disabled": String(!possible), title: keys });
  return [
    step("undo", "Undo", state.can_undo, "Ctrl+Z"),
    step("redo", "Redo", state.can_redo, "Ctrl+Shift+Z"),
    button("sql", "SQL", () => act("sql", { dialect: "duckdb", source: "applications" })),
    button("save", state.out ? "Save" : "Download", () => act("save"), { class: "primary", title: "Ctrl+S" }),
  ];
}

export function figures(state) {
  const figure = (name, ...shown) => html("p", { class: "figure" }, html("span", {}, name), shown);
  const tile = (sample, at) => html(
    "div",
    { class: "tile", "data-sample": sample.name },
    html("p", { class: "label" }, svg("svg", { width: 12, height: 10, "aria-hidden": "true" }, marker(at, 5, 5)), sample.name, html("span", {}, plural(sample.rows, "row"))),
    figure(rankName(state), html("b", { class: "rank" }, fixed(sample.rank, 4)), delta(sample.rank_change, 4)),
    figure(
      "Observed / predicted",
      html("b", { title: `Observed ${rate(state, sample.observed, 2)}, predicted ${rate(state, sample.predicted, 2)}` }, fixed(sample.calibration, 3)),
      delta(sample.calibration_change, 3, sample.is_better_calibrated),
    ),
  );
  const advice = "No rows are held out, so these figures flatter every edit. Fit the card with a [holdout] to measure edits fairly.";
  return [state.samples.map(tile), state.samples.length === 1 && html("p", { class: "tile note" }, advice)];
}

export function variableList(state, filter, act) {
  const largest = Math.max(1e-12, ...state.variables.map((each) => each.adds ?? 0));
  const shown = state.variables.filter((each) => each.name.toLowerCase().includes(filter.toLowerCase()));
  const stop = shown.find((each) => each.name === state.chosen) ?? shown[0];
  const onkeydown = (event) => {
    const all = [...event.currentTarget.closest(".list").querySelectorAll("button")];
    const at = all.indexOf(event.currentTarget);
    const next = { ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - 10, PageDown: at + 10, Home: 0, End: all.length }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    all[Math.min(Math.max(next, 0), all.length - 1)].focus();
  };
  const item = (each) => button(
    `variable ${each.name}`,
    [
      html("bdi", {}, each.name),
      each.frozen && html("span", { class: "badge frozen" }, "frozen"),
      html("span", { class: "adds" }, fixed(each.adds, 4)),
      html("span", { class: "meter", style: { width: `calc((100% - 20px) * ${Math.max(each.adds ?? 0, 0) / largest})` } }),
    ],
    () => act("choose", { variable: each.name }),
    { class: !each.on_card && "off", title: each.why ? `${each.name}: ${each.why}` : each.name, tabindex: each === stop ? 0 : -1, "aria-current": String(each.name === state.chosen), onkeydown },
  );
  const part = (title, measure, meaning, members) => members.length > 0 && html(
    "div",
    { role: "group", "aria-label": title },
    html("p", { class: "label" }, `${title} (${members.length})`, html("span", { title: meaning }, measure)),
    members.map(item),
  );
  return [
    part("On the card", "adds", "The rise in mean loss if the variable is dropped and the card refitted", shown.filter((each) => each.on_card)),
    part("Off the card", "would add", "An estimate of the fall in mean loss if the variable is added", shown.filter((each) => !each.on_card)),
    !shown.length && html("p", { class: "absent" }, "No variable has that in its name."),
  ];
}

export function lastChange(state, act) {
  const { change } = state;
  if (!change) return [html("h3", {}, "Last change"), html("p", { class: "absent" }, "None yet. Each edit refits the whole card, and what it moves is shown here.")];
  const moved = (each) => html(
    "li",
    {},
    button(`moved ${each.variable}`, html("bdi", {}, each.variable), () => act("choose", { variable: each.variable }), { class: "link" }),
    html("span", {}, `${plural(each.bins, "bin")}, up to `, html("b", {}, amount(each.most, "exceptZero"))),
  );
  return [
    html("h3", {}, "Last change"),
    html("p", {}, change.text),
    html("ul", { class: "moved" },
      html("li", {}, "Base points", html("span", {}, change.base ? [`${amount(state.base_points - change.base)} → `, html("b", {}, amount(state.base_points))] : `${amount(state.base_points)}, as before`)),
      change.moved.map(moved)),
    !change.moved.length && html("p", { class: "note" }, "No other variable's points moved."),
  ];
}

export function editHistory(state, act) {
  const item = (edit) => html(
    "li",
    { class: edit.undone && "undone" },
    html("p", {}, html("span", { class: "step" }, edit.step), html("span", { class: "what" }, edit.text), delta(edit.rank_change, 4)),
    !edit.undone && html("input", {
      type: "text", value: edit.note, placeholder: "Add a note: why?", "aria-label": `Note on edit ${edit.step}`, "data-key": `note ${edit.step}`,
      onchange: ({ target }) => act("note", { text: (target.defaultValue = target.value), step: edit.step }),
    }),
  );
  return [
    html("h3", {}, "History", state.history.length > 0 && html("small", {}, `${rankName(state)}, ${state.judged_on}`)),
    state.history.length ? html("ol", { class: "history" }, state.history.map(item).reverse()) : html("p", { class: "absent" }, "No edits."),
  ];
}

export function sqlPanel(message, act, close) {
  const ask = (changed) => act("sql", { dialect: message.dialect, source: message.source, ...changed });
  const code = html("pre", { tabindex: 0, "data-key": "sql text", "aria-label": "The card's SQL" }, message.text);
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(code);
    await navigator.clipboard.writeText(message.text);
    target.textContent = "Copied";
  };
  const source = html("input", { type: "text", value: message.source, "data-key": "sql source", onchange: ({ target }) => ask({ source: target.value }) });
  return [
    html("h2", {}, "The card as SQL"),
    html("div", { class: "controls" },
      html("label", {}, "Engine", choice("dialect", "Engine", message.dialects.map((name) => [name, name]), message.dialect, (dialect) => ask({ dialect }))),
      html("label", {}, "Table", source),
      html("span", { class: "spacer" }),
      button("copy", "Copy", copy),
      button("close", "Close", close)),
    code,
  ];
}
