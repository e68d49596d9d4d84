// A site's OpenID Connect provider. Whoever types `SUBJECT ADDRESS` as their login is that person.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import Provider from "oidc-provider";

const [issuer, portal] = process.argv.slice(2);
const provider = new Provider(issuer, {
  clients: [{ client_id: "portal", client_secret: "the client's secret", redirect_uris: [`${portal}hub/sso/callback`] }],
  claims: { email: ["email", "email_verified"] },
  pkce: { required: () => true },
  findAccount: (_, login) => {
    const [, email, doubt] = login.split(" ");
    return { accountId: login, claims: () => ({ sub: login, email, email_verified: !doubt }) };
  },
});
createServer({ key: readFileSync("key.pem"), cert: readFileSync("certificate.pem") }, provider.callback()).listen(443);
