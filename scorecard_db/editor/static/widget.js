// The editor in a notebook: messages travel over the widget's channel to the kernel.
import { mount } from "./editor.js";

const PATIENCE_MS = 4000;
const SILENT = "The kernel does not answer. If it is busy with a cell, the editor will go on afterwards. If it was restarted, run this cell again.";

function render({ model, el }) {
  let waiting = null;
  const send = (request) => {
    waiting ??= setTimeout(() => receive({ type: "lost", text: SILENT }), PATIENCE_MS);
    model.send(request);
  };
  const receive = mount(el, send);
  // JupyterLab's own shortcuts, such as D D to delete the cell, apply to any focused element that lacks this.
  el.addEventListener("focusin", ({ target }) => target.setAttribute("data-lm-suppress-shortcuts", "true"));
  model.on("msg:custom", (message) => {
    clearTimeout(waiting);
    waiting = null;
    receive(message);
  });
  send({ action: "show" });
}

export default { render };
