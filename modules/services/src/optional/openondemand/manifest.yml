---
name: Notebook, terminal or desktop
category: Interactive Apps
role: batch_connect
description: Starts a Slurm job under your name, and opens it in the browser.
