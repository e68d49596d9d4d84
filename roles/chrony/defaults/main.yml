---
chrony_servers: []
