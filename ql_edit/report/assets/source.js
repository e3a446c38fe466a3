// Where the page gets what it shows: from the report's own file, or from `ql review`.

const data = JSON.parse(byId("data").textContent);
const served = "snapshot" in data;

async function ask(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The server does not answer. Start `ql review` again, and open the address that it prints.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// `picture` gives an address, or nothing where the picture is known to be absent. `absence` says why it is.
const source = served
  ? {
      edits: (rows) => ask(`${data.snapshot}/edits?rows=${rows}`),
      summary: () => ask(`${data.snapshot}/summary`),
      picture: (path, full) => `${full ? "picture" : "thumbnail"}?path=${encodeURIComponent(path)}`,
      absence: (path) => ask(source.picture(path)).then(() => "", (error) => error.message),
    }
  : {
      edits: async (rows) => rows.map((row) => data.edits[row]),
      summary: async () => data.summary,
      picture: (path) => data.pictures[path],
      absence: async (path) => data.absent[path],
    };

// The index has every edit, worst first. Each of its columns is a list of distinct values, and a code for each row.
const { columns } = data.index;
const cell = (name, row) => columns[name].values[columns[name].codes[row]] ?? null;

const reviews = new Map(Object.entries(data.reviews));
const reviewOf = (row) => (cell("verdict", row) !== "failed" && reviews.get(cell("edit_key", row))) || "not reviewed";
