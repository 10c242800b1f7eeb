// The module for each type of entry. It has create(entry, view) and draw(node, entry, view).

import * as answer from "./answer.js";
import * as ask from "./ask.js";
import * as compaction from "./compaction.js";
import * as context from "./context.js";
import * as files from "./files.js";
import * as mark from "./mark.js";
import * as message from "./message.js";
import * as news from "./news.js";
import * as notice from "./notice.js";
import * as plan from "./plan.js";
import * as progress from "./progress.js";
import * as reasoning from "./reasoning.js";
import * as text from "./text.js";
import * as tool from "./tool.js";

export default { answer, ask, compaction, context, files, fork: mark, message, news, notice, plan, progress, reasoning, rewind: mark, steer: message, stream: text, text, tool };
