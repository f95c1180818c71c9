// The editor as a page of its own: messages travel over a WebSocket, which is opened again if it closes.
import { mount } from "./editor.js";

const RETRY_MS = 1500;
const LOST = "The connection to scorecard-db edit is lost, and this page is trying again. Every finished edit is in the output file.";

let socket;
const receive = mount(document.body, (request) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(request)));

function connect() {
  socket = new WebSocket(`ws://${location.host}/socket${location.search}`);
  socket.onopen = () => socket.send(JSON.stringify({ action: "show" }));
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = () => {
    receive({ type: "lost", text: LOST });
    setTimeout(connect, RETRY_MS);
  };
}

connect();
document.querySelector(".sdb-editor").focus();
