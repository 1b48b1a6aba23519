// Node can sign but has no call that makes a certificate, so this spells out
// the smallest one that names localhost. Its key lives as long as the process.
import crypto from "node:crypto";

function der(tag, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const n = body.length;
  const length = n < 128 ? [n] : n < 256 ? [0x81, n] : [0x82, n >> 8, n & 255];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const sequence = (...parts) => der(0x30, ...parts);
const oid = (hex) => der(0x06, Buffer.from(hex, "hex"));

export function selfSigned() {
  const { publicKey, privateKey } = crypto.generateKeyPairSync("ec", { namedCurve: "P-256" });
  const ecdsaWithSHA256 = sequence(oid("2a8648ce3d040302"));
  const commonName = sequence(der(0x31, sequence(oid("550403"), der(0x0c, "localhost"))));
  const subjectAltName = sequence(oid("551d11"), der(0x04, sequence(der(0x82, "localhost"))));
  const body = sequence(
    der(0xa0, der(0x02, [2])), // version 3
    der(0x02, [1]), // serial number
    ecdsaWithSHA256,
    commonName,
    sequence(der(0x17, "000101000000Z"), der(0x18, "99991231235959Z")), // validity
    commonName,
    publicKey.export({ type: "spki", format: "der" }),
    der(0xa3, sequence(subjectAltName)),
  );
  const signature = der(0x03, [0], crypto.sign("sha256", body, privateKey));
  return {
    key: privateKey.export({ type: "pkcs8", format: "pem" }),
    certificate: new crypto.X509Certificate(sequence(body, ecdsaWithSHA256, signature)),
  };
}
