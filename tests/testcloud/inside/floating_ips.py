"""Does an L3 agent's work for floating IPs. It reads Neutron's database, so that the request log stays the clients'."""

import time
import traceback

import networks
import pymysql

ASSOCIATIONS = """
select network_id, floating_ip_address, fixed_ip_address from floatingips join ports on ports.id = fixed_port_id
"""
SET_STATUS = """
update floatingips set status = if(fixed_port_id is null, 'DOWN', 'ACTIVE')
where status != if(fixed_port_id is null, 'DOWN', 'ACTIVE')
"""


def converge(cursor, routed):
    present = set(networks.tenant_networks())
    cursor.execute(ASSOCIATIONS)
    wanted = {row for row in cursor if row[0] in present}
    for row in routed - wanted:
        networks.remove_floating(*row[:2])
        routed.remove(row)
    for row in wanted - routed:
        networks.add_floating(*row)
        routed.add(row)
    cursor.execute(SET_STATUS)
    cursor.execute("select id from networks")
    for network_id in present - {row[0] for row in cursor}:
        networks.remove_tenant_network(network_id)


def main():
    networks.make_public()
    database = pymysql.connect(unix_socket="/run/mysql.sock", database="neutron", autocommit=True)
    cursor = database.cursor()
    # At a stricter level the update would lock rows that it does not change, and get in Neutron's way.
    cursor.execute("set session transaction isolation level read committed")
    routed = set()
    while True:
        try:
            converge(cursor, routed)
        except (RuntimeError, pymysql.OperationalError):
            # A network may be half made; the next round finds it whole.
            traceback.print_exc()
        time.sleep(0.25)


if __name__ == "__main__":
    main()
