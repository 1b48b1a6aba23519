package main

import (
	"fmt"
	"os"

	"example.com/orchestrator/bench/fleet"
)

func (b *bench) fleet() {
	if given(b.postgres, "fleet", "postgres") {
		fmt.Println()
		check(fleet.Run(b.ctx, b.orchestrator, b.postgres, os.Stdout))
	}
}
