// A whole client for the Hearts Arena protocol, written against the .proto files alone. bot.js holds the strategy.
const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const { inspect } = require("node:util");

let grpc, protoLoader;
try {
  grpc = require("@grpc/grpc-js");
  protoLoader = require("@grpc/proto-loader");
} catch (error) {
  if (error.code !== "MODULE_NOT_FOUND") throw error;
  console.error(`This bot needs its packages: run "npm install" in its folder, before any upload too.`);
  process.exit(1);
}

const env = process.env;
const { UNAVAILABLE, CANCELLED, INTERNAL, UNKNOWN, DEADLINE_EXCEEDED, OK } = grpc.status;
const WORTH_RETRYING = [UNAVAILABLE, CANCELLED, INTERNAL, UNKNOWN, DEADLINE_EXCEEDED];

const rank = (card) => "23456789TJQKA".indexOf(card[0]) + 2;
const suit = (card) => card[1];

// On the wire the queen of spades is CARD_QS.
const short = (cards) => cards.map((card) => card.slice("CARD_".length));
const shortTrick = (trick) => trick && { ...trick, cards: short(trick.cards) };

function viewOf(prompt) {
  const view = { ...prompt.view, secondsLeft: prompt.secondsLeft ?? Infinity, seed: prompt.seed };
  for (const field of ["hand", "legal", "passed", "received"]) view[field] = short(view[field]);
  return { ...view, trick: shortTrick(view.trick), tricks: view.tricks.map(shortTrick) };
}

function answerTo(prompt, bot) {
  const answer = { gameId: prompt.gameId, decisionId: prompt.decisionId };
  try {
    const view = viewOf(prompt);
    const cards = prompt.decision === "DECISION_PASS" ? bot.passCards(view) : [bot.play(view)];
    if (!Array.isArray(cards) || !cards.every((card) => /^[2-9TJQKA][CDHS]$/.test(card))) {
      throw new Error(`the answer was ${inspect(cards)}: return a card such as "QS", or an array of three for a pass`);
    }
    return { ...answer, cards: cards.map((card) => `CARD_${card}`) };
  } catch (error) {
    console.error(error);
    return { ...answer, error: String(error) };
  }
}

function openStream(address) {
  const definition = protoLoader.loadSync("hearts_arena/v1/referee.proto", {
    // `hearts new` copies the .proto files into the bot's folder. The repository has them at its top.
    includeDirs: [path.join(__dirname, "proto"), path.join(__dirname, "..", "..", "proto")],
    defaults: true,
    enums: String,
    longs: Number,
    oneofs: true,
  });
  const { RefereeService } = grpc.loadPackageDefinition(definition).hearts_arena.v1;
  const credentials = env.HEARTS_SERVER.startsWith("grpcs://")
    ? grpc.credentials.createSsl(env.HEARTS_CA ? fs.readFileSync(env.HEARTS_CA) : null)
    : grpc.credentials.createInsecure();
  const options = {
    "grpc.use_local_subchannel_pool": 1, // Each attempt starts with no back-off.
    "grpc.enable_http_proxy": Number(!/^(grpcs:\/\/)?(unix:|127\.|localhost:|\[::1\])/.test(address)),
  };
  const client = new RefereeService(address.replace("grpcs://", ""), credentials, options);
  const metadata = new grpc.Metadata();
  if (env.HEARTS_TOKEN) metadata.set("authorization", `Bearer ${env.HEARTS_TOKEN}`);
  const stream = client.Play(metadata);
  stream.on("error", () => {}); // The "status" event says the same.
  stream.on("status", () => client.close());
  return stream;
}

function run(bot) {
  env.HEARTS_SERVER ||= "127.0.0.1:50051";
  const hello = {
    bot: env.HEARTS_BOT || path.basename(__dirname),
    version: env.HEARTS_VERSION || "1",
    ladder: env.HEARTS_LADDER || "",
    instanceId: randomUUID(), // The same on every stream, so that a new one resumes our games.
    // The clocks of all these games run side by side, so a slow bot should take fewer.
    capacity: Number(env.HEARTS_TABLES || 1),
  };
  let address = env.HEARTS_SERVER;
  let fallbacks = [];
  let stream;
  let failures = 0;

  function connect() {
    let silence; // A referee that misses several heartbeats is dialled again.
    let silenceSeconds = 15;
    const heard = () => {
      clearTimeout(silence);
      silence = setTimeout(() => stream.cancel(), 1000 * silenceSeconds);
    };
    stream = openStream(address);
    stream.write({ hello });
    heard();

    stream.on("data", ({ events }) => {
      const answers = [];
      for (const event of events) {
        const others = (event.welcome ?? event.heartbeat)?.fallbackAddresses;
        if (others?.length) fallbacks = others;
        if (event.prompt) answers.push(answerTo(event.prompt, bot));
        else if (event.welcome) [failures, silenceSeconds] = [0, 3 * event.welcome.heartbeatSeconds];
        else if (event.move) address = event.move.address;
        else if (event[event.kind]?.message && !event.answerRefused) console.error(event[event.kind].message);
      }
      if (answers.length > 0) stream.write({ answers: { answers } });
      heard();
    });

    stream.on("status", ({ code, details }) => {
      clearTimeout(silence);
      if (code === OK) process.exit(0);
      if (failures === 0) console.error(details);
      if (!WORTH_RETRYING.includes(code)) process.exit(1);
      // Our games are on this node, so it gets several tries before the next one does.
      if (failures % 7 === 6) [address, ...fallbacks] = [...fallbacks, address];
      setTimeout(connect, Math.min(50 * 2 ** failures++, 2000) * (1 - Math.random() / 2));
    });
  }

  // The first Ctrl-C finishes the running games, and the second ends the process as usual.
  for (const signal of ["SIGINT", "SIGBREAK"]) {
    process.once(signal, () => {
      hello.capacity = 0;
      stream.write({ capacity: { games: 0 } });
    });
  }
  connect();
}

module.exports = { run, rank, suit };
