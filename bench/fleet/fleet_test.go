package fleet

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"example.com/orchestrator/core/fleet/fleettest"
	"example.com/orchestrator/e2e/rig"
)

var full = flag.Bool("full", false, "take the whole measurement, and print it")

func TestMain(m *testing.M) { rig.Main(m) }

func TestEveryFigureIsMeasured(t *testing.T) {
	if !*full {
		fleettest.Slow(t)
	}
	url, binary := fleettest.Start(t).URL, rig.New(t, "").Binary
	var out strings.Builder
	var err error
	if *full {
		err = Run(t.Context(), binary, url, &out)
	} else {
		err = measure(t.Context(), binary, url, &out, size{slots: 1, runs: 100, workers: []int{2}})
	}
	if t.Log("\n" + out.String()); err != nil {
		t.Fatal(err)
	}
	const positive = ` +(0\.0*[1-9]\d*|[1-9][\d.]*)`
	for _, row := range []string{"scheduler(" + positive + "){3}", "worker(" + positive + "){3}", "2(" + positive + "){6}"} {
		if !regexp.MustCompile(`(?m)^` + row + `$`).MatchString(out.String()) {
			t.Errorf("no row matches %s", row)
		}
	}
}
