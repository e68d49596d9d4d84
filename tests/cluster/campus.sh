# Makes a node a site's servers. $ADDRESS is its own, $SECRET a TSIG key, and $KEY the users' ssh key.
# shellcheck shell=bash
mkdir -p /srv/campus/{ldap,index/campus-tools}
cd /srv/campus || exit
serve() { systemd-run --quiet --unit="campus-$1" --working-directory=/srv/campus "${@:2}"; }

new_key=(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes)
openssl req -x509 "${new_key[@]}" -subj /CN=Campus -keyout ca.key -out ca.pem
openssl req -x509 "${new_key[@]}" -subj /CN=ns.example.test -CA ca.pem -CAkey ca.key -keyout key.pem -out certificate.pem \
  -addext 'subjectAltName=DNS:ns.example.test,DNS:given.example.test,DNS:wild.example.test,DNS:*.wild.example.test' \
  -addext basicConstraints=CA:FALSE

cat >named.conf <<END
key muster { algorithm hmac-sha256; secret "$SECRET"; };
controls {};
options { directory "/srv/campus"; recursion no; dnssec-validation no; notify no; allow-transfer { any; }; };
zone example.test { type primary; file "zone"; allow-update { key muster; }; };
END
cat >zone <<END
\$TTL 60
@ SOA ns hostmaster 1 60 60 60 1
@ NS ns
ns A $ADDRESS
www A 192.0.2.80
* TXT "a wildcard"
END
serve named /usr/sbin/named -g -n 1 -c /srv/campus/named.conf
echo "nameserver $ADDRESS" >/etc/resolv.conf

cat >slapd.conf <<END
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
include /etc/ldap/schema/inetorgperson.schema
attributetype ( 1.3.6.1.4.1.24552.500.1.1.1.13 NAME 'sshPublicKey' SYNTAX 1.3.6.1.4.1.1466.115.121.1.40 )
modulepath /usr/lib/ldap
moduleload back_mdb
TLSCertificateFile /srv/campus/certificate.pem
TLSCertificateKeyFile /srv/campus/key.pem
database mdb
security tls=1
suffix dc=example,dc=test
directory /srv/campus/ldap
END
{
  printf 'dn: dc=example,dc=test\nobjectClass: domain\n\n'
  for user in dana:5001:hpc otto:5002:sales pia:5003:hpc sneak:33:hpc; do
    IFS=: read -r name uid kind <<<"$user"
    printf '%s\n' "dn: uid=$name,dc=example,dc=test" objectClass:\ {inetOrgPerson,posixAccount,extensibleObject} \
      {cn,sn}": $name" {uid,gid}"Number: $uid" "homeDirectory: /campus/$name" "employeeType: $kind" \
      "userPassword: secret" "sshPublicKey: $KEY" ""
  done
  printf '%s\n' 'dn: cn=lab,dc=example,dc=test' 'objectClass: posixGroup' 'gidNumber: 6000' 'memberUid: dana'
} | slapadd -f slapd.conf
serve slapd /usr/sbin/slapd -d 0 -f slapd.conf

cat >pebble.json <<END
{"pebble": {"listenAddress": ":14000", "certificate": "certificate.pem", "privateKey": "key.pem", "httpPort": 80, "tlsPort": 443}}
END
serve pebble --setenv=PEBBLE_VA_NOSLEEP=1 --setenv=PEBBLE_WFE_NONCEREJECT=0 pebble -config pebble.json -dnsserver "$ADDRESS:53"

python3 - <<'END'
import zipfile
with zipfile.ZipFile("index/campus-tools/campus_tools-1-py3-none-any.whl", "w") as wheel:
    wheel.writestr("campus_tools.py", "print('found')")
    wheel.writestr("campus_tools-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: campus-tools\nVersion: 1\n")
    wheel.writestr("campus_tools-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr("campus_tools-1.dist-info/RECORD", "")
END
serve index python3 -m http.server --bind 127.0.0.2 --directory index 8080
echo 'Port 3128' >tinyproxy.conf
serve proxy tinyproxy -d -c tinyproxy.conf
