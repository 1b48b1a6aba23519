package schedule

import (
	_ "embed"
	"fmt"
	"path"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone files

	"example.com/orchestrator/core/text"
)

// zoneNames lists the IANA zones, which package time can load but not list.
//
//go:embed zones.txt
var zoneNames string

var zones sync.Map // a name as it was written -> *time.Location

// Zone returns the zone with an IANA name, written in any letter case. The
// empty name is the machine's zone.
func Zone(name string) (*time.Location, error) {
	name = strings.TrimSpace(name)
	if name == "" || strings.EqualFold(name, "local") {
		return time.Local, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	spelt := strings.ReplaceAll(name, " ", "_")
	for known := range strings.FieldsSeq(zoneNames) {
		if strings.EqualFold(known, spelt) {
			spelt = known
			break
		}
	}
	// A name that is not listed may still be in the machine's newer database.
	zone, err := time.LoadLocation(spelt)
	if err != nil {
		return nil, fmt.Errorf("unknown time zone %q; %s", text.Line(name, 60), suggestZone(spelt))
	}
	cached, _ := zones.LoadOrStore(name, zone)
	return cached.(*time.Location), nil
}

func suggestZone(name string) string {
	names := strings.Fields(zoneNames)
	near := ""
	for _, known := range names {
		if near == "" && strings.EqualFold(path.Base(known), path.Base(name)) {
			near = known
		}
	}
	// A near miss of an offset or an abbreviation is another zone altogether,
	// and the Etc/GMT+2 that looks right for GMT+2 is four hours away from it.
	if near == "" && strings.Contains(name, "/") {
		near = text.Suggest(name, names)
	}
	if near == "" || strings.ContainsAny(name, "0123456789") {
		return `write "UTC" or a region and city, such as "Europe/Berlin" or "America/New_York"`
	}
	return fmt.Sprintf("did you mean %q?", near)
}
