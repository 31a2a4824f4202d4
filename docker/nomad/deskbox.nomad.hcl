# One deskbox manager on each Nomad client that has client.hcl. docs/deploy.md is the guide.

variable "public_url" {
  description = "Where clients reach the load balancer, such as https://deskbox.example.com."
  type        = string
}

variable "memory_mb" {
  description = "The memory of a node's manager and all its sessions."
  type        = number
}

variable "program" {
  description = "deskbox, at the same path on each node. A new path starts a rolling upgrade."
  default     = "/usr/bin/deskbox"
}

variable "state_dir" {
  description = "On each node's own disk."
  default     = "/var/lib/deskbox"
}

variable "flags" {
  description = "More for deskbox serve, such as --pool, --max-sessions and --data-dir."
  type        = list(string)
  default     = []
}

variable "drain_hours" {
  description = "How long a node that is being stopped waits for its sessions. At most 720."
  default     = 24
}

variable "max_parallel" {
  description = "How many nodes drain at once in an upgrade."
  default     = 1
}

job "deskbox" {
  type = "system"

  constraint {
    attribute = "${meta.deskbox}"
    value     = "true"
  }

  # A new manager starts when the old one has drained, and these deadlines include that wait.
  update {
    max_parallel      = var.max_parallel
    min_healthy_time  = "2s"
    healthy_deadline  = "${var.drain_hours}h10m"
    progress_deadline = "${var.drain_hours}h20m"
  }

  group "node" {
    network {
      port "api" {
        static = 7700
      }
    }

    restart {
      mode     = "delay"
      delay    = "2s"
      attempts = 10
      interval = "1m"
    }

    # Only for upgrades to wait on. Nomad withdraws it as a drain begins, so nothing routes by it.
    service {
      name     = "deskbox"
      provider = "nomad"
      port     = "api"

      check {
        type     = "http"
        path     = "/healthz"
        interval = "2s"
        timeout  = "2s"
      }
    }

    task "manager" {
      # deskbox makes namespaces and cgroups of its own, and gives up root by itself.
      driver = "raw_exec"

      config {
        command = var.program
        args = concat([
          "serve",
          "--node", "${node.unique.name}",
          "--listen", "${NOMAD_ADDR_api}",
          "--public-url", var.public_url,
          "--state-dir", var.state_dir,
          "--drain-timeout", "${var.drain_hours * 3600}",
        ], var.flags)
      }

      # So every stop by Nomad is a drain.
      kill_signal  = "SIGUSR1"
      kill_timeout = "${var.drain_hours}h2m"

      # A restart for a new token would drain all nodes at once. Each reads it at its next start.
      template {
        destination = "secrets/token.env"
        env         = true
        perms       = "600"
        change_mode = "noop"
        data        = <<-EOT
          {{ with nomadVar "nomad/jobs/deskbox" }}DESKBOX_TOKEN={{ .token.Value | toJSON }}{{ end }}
        EOT
      }

      resources {
        cpu    = 1000
        memory = var.memory_mb
      }
    }
  }
}
