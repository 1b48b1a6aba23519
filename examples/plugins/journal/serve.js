// Serves before and after actions to orchestrator. Each is an Action of
// plugin.proto with a function run(step, options) that returns an Outcome.
import path from "node:path";
import grpc from "@grpc/grpc-js";
import loader from "@grpc/proto-loader";
import { selfSigned } from "./certificate.js";

// Outside this repository, copy plugin.proto beside this file.
const includeDirs = [import.meta.dirname, path.join(import.meta.dirname, "../../../plugins/sdk/pluginv1")];

export function serve(actions) {
  if (process.env.ORCHESTRATOR_PLUGIN !== "sidecar") {
    console.error("This program is a plugin, which orchestrator starts. Name it in a [plugins.NAME] table.");
    process.exit(1);
  }
  const definition = loader.loadSync("plugin.proto", { includeDirs, defaults: true });
  const server = new grpc.Server({ "grpc.max_receive_message_length": 64 << 20 });
  server.addService(definition["orchestrator.plugin.v1.Plugin"], {
    describe: (_, reply) => reply(null, { actions }),
    async step(call) {
      const { action, optionsJson, runJson } = call.request;
      let outcome;
      try {
        const log = (line) => call.write({ log: Buffer.from(line + "\n") });
        const step = { ...call.request, run: JSON.parse(runJson), log };
        outcome = await actions.find((a) => a.name === action).run(step, JSON.parse(optionsJson));
      } catch (error) {
        outcome = { failure: { message: error.message, remedy: error.remedy } };
      }
      process.stderr.write("\0\n");
      call.write({ outcome: { ...outcome, stderrMarked: true } });
      call.end();
    },
  });
  listen(server);
}

function listen(server) {
  const bind = (target, credentials, handshake) =>
    server.bindAsync(target, credentials, (error, port) => {
      if (error) throw error;
      console.log(handshake(port));
    });

  const clientCert = process.env.PLUGIN_CLIENT_CERT;
  if (!clientCert) {
    const socket = path.join(process.env.PLUGIN_UNIX_SOCKET_DIR, "plugin");
    return bind(`unix:${socket}`, grpc.ServerCredentials.createInsecure(), () => `1|1|unix|${socket}|grpc`);
  }
  // Windows: loopback TCP, where each side trusts the other's certificate alone.
  const { key, certificate } = selfSigned();
  const pair = { private_key: Buffer.from(key), cert_chain: Buffer.from(certificate.toString()) };
  const encoded = certificate.raw.toString("base64").replaceAll("=", "");
  const credentials = grpc.ServerCredentials.createSsl(Buffer.from(clientCert), [pair], true);
  bind("127.0.0.1:0", credentials, (port) => `1|1|tcp|127.0.0.1:${port}|grpc|${encoded}`);
}
