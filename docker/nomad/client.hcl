# For /etc/nomad.d on each machine that is to run deskbox, beside the agent's own configuration.
# The agent's `name` becomes the node's: up to 30 lower-case letters, digits and inner hyphens.

client {
  enabled = true

  # Nomad would otherwise kill a draining manager, and its sessions, after 30 s.
  max_kill_timeout = "721h"

  meta {
    deskbox = "true"
  }
}

# Whoever may submit a job is now root on this machine, so turn on Nomad's ACLs.
plugin "raw_exec" {
  config {
    enabled = true
  }
}
