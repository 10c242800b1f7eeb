// What a remote agent says that it is doing.

import { element, icon } from "../page.js";

export const create = () => element("p", { className: "progress hint" });

export const draw = (node, { content }) => node.replaceChildren(icon("spin"), content);
