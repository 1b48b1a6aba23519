package schedule

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func mustParse(t testing.TB, zone string, expressions ...string) *Schedule {
	t.Helper()
	s, err := Parse(expressions, mustZone(t, zone))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func mustZone(t testing.TB, name string) *time.Location {
	t.Helper()
	zone, err := Zone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func at(t testing.TB, s string) time.Time {
	t.Helper()
	instant, err := time.Parse(time.RFC3339, s)
	if err != nil {
		t.Fatal(err)
	}
	return instant
}

func TestForms(t *testing.T) {
	from := at(t, "2027-01-01T00:00:00Z") // a Friday
	for _, tc := range []struct{ expression, words, slots string }{
		{"* * * * *", "every minute", "2027-01-01T00:01 2027-01-01T00:02"},
		{"*/20 * * * * *", "every 20 seconds", "2027-01-01T00:00:20 2027-01-01T00:00:40 2027-01-01T00:01"},
		{"*/45 * * * *", "at minutes 0 and 45 of every hour", "2027-01-01T00:45 2027-01-01T01:00"},
		{"*/60 * * * *", "every hour", "2027-01-01T01:00"},
		{"5/20 * * * *", "at minutes 5, 25 and 45 of every hour", "2027-01-01T00:05 2027-01-01T00:25"},
		{"0 */2 * * *", "every 2 hours", "2027-01-01T02:00"},
		{"*/15 9-17 * * mon-fri", "every 15 minutes of hours 9 to 17 on Monday to Friday", "2027-01-01T09:00"},
		{" 30\t02 * * ? ", "at 02:30 every day", "2027-01-01T02:30 2027-01-02T02:30"},
		{"15 30 2 * * *", "at 02:30:15 every day", "2027-01-01T02:30:15"},
		{"0 0 * * 7", "at 00:00 on Sunday", "2027-01-03 2027-01-10"},
		{"0 0 * * 6-7", "at 00:00 on Saturday and Sunday", "2027-01-02 2027-01-03 2027-01-09"},
		{"0 0 * * Fri-SUN", "at 00:00 on Friday to Sunday", "2027-01-02 2027-01-03 2027-01-08"},
		{"0 0 * * tues,Thursday", "at 00:00 on Tuesday and Thursday", "2027-01-05 2027-01-07"},
		{"0 0 1 jul,SEPT *", "at 00:00 on the 1st in July and September", "2027-07-01 2027-09-01"},
		{"0 0 L * *", "at 00:00 on the last day of the month", "2027-01-31 2027-02-28 2027-03-31"},
		{"0 0 15,l-1 2 *", "at 00:00 on the 15th and the 2nd day from the end in February", "2027-02-15 2027-02-27 2028-02-15 2028-02-28"},
		{"0 0 * * MON#2", "at 00:00 on the second Monday", "2027-01-11 2027-02-08"},
		{"0 0 * * 7#5", "at 00:00 on the fifth Sunday", "2027-01-31 2027-05-30"},
		{"0 0 * * 5L", "at 00:00 on the last Friday", "2027-01-29 2027-02-26"},
		{"0 0 29 2 *", "at 00:00 on the 29th in February", "2028-02-29 2032-02-29"},
		{"0 0 * 2 MON#5", "at 00:00 on the fifth Monday in February", "2044-02-29 2072-02-29 2112-02-29"},
		{"0 0 5 * MON", "at 00:00 on the 5th of the month and also on Monday", "2027-01-04 2027-01-05 2027-01-11"},
		{"0 0 */10 * MON", "at 00:00 on the 1st, the 11th, the 21st and the 31st of the month if it is Monday", "2027-01-11 2027-02-01"},
		{"0 0 1-31 * MON", "at 00:00 every day", "2027-01-02 2027-01-03"},
		{"@HOURLY", "every hour", "2027-01-01T01:00"},
		{"@daily", "at 00:00 every day", "2027-01-02"},
		{"@midnight", "at 00:00 every day", "2027-01-02"},
		{"@weekly", "at 00:00 on Sunday", "2027-01-03"},
		{"@monthly", "at 00:00 on the 1st of the month", "2027-02-01"},
		{"@yearly", "at 00:00 on the 1st in January", "2028-01-01"},
		{"@annually", "at 00:00 on the 1st in January", "2028-01-01"},
		{"@every 90 min", "every 1 hour 30 minutes", "2027-01-01T01:30 2027-01-01T03:00"},
		{"@every 1d", "every day", "2027-01-02"},
		{"@reboot", "once after the machine starts", "0001-01-01"},
	} {
		s := mustParse(t, "UTC", tc.expression)
		if got := s.Describe(); got != tc.words {
			t.Errorf("%q is %q, want %q", tc.expression, got, tc.words)
		}
		slot := from
		for want := range strings.FieldsSeq(tc.slots) {
			slot = s.Next(slot, from)
			if !slot.Equal(at(t, want+"0000-00-00T00:00:00Z"[len(want):])) {
				t.Errorf("%q gave %v, want %s", tc.expression, slot, want)
			}
		}
		if got, want := s.Reboot(), tc.expression == "@reboot"; got != want {
			t.Errorf("%q: Reboot is %v", tc.expression, got)
		}
		if got, want := s.DayAndWeekday(), slices.Contains([]string{"0 0 5 * MON", "0 0 1-31 * MON"}, tc.expression); got != want {
			t.Errorf("%q: DayAndWeekday is %v", tc.expression, got)
		}
	}
}

var refused = map[string]string{
	"":                              "leave schedule out",
	"0 0 30 2 *":                    "never fires",
	"0 0 31 4,6 *":                  "never fires",
	"0 0 L-30 2 *":                  "never fires",
	"0 0 */31 * MON#2":              "never fires",
	"*/90 * * * *":                  `"@every 90m"`,
	"0 */36 * * *":                  `"@every 36h"`,
	"0 0 1 */18 *":                  "list the values",
	"*/0 * * * *":                   `minute "*/0"`,
	"*-5 * * * *":                   `minute "*-5"`,
	"+5 * * * *":                    `minute "+5"`,
	"1,,2 * * * *":                  `minute ""`,
	"60 * * * *":                    "from 0 to 59",
	"0 24 * * *":                    "from 0 to 23",
	"0 0 0 * *":                     "from 1 to 31",
	"0 0 15W * *":                   "L for the last",
	"0 0 * * 8":                     "from 0 to 7",
	"0 0 * * L":                     "FRIL",
	"0 0 * * MON#6":                 "1 to 5",
	"0 22-2 * * *":                  "22-23,0-2",
	"0 0 * * FRI-MON":               "5-7,0-1",
	"0 6, 18 * * *":                 "no space",
	"0 2 * *":                       "4 fields",
	"0 0 2 * * ? 2027":              "7 fields",
	"0 2 * * * backup":              "the first is the second",
	"TZ=UTC":                        `timezone = "UTC"`,
	"CRON_TZ=Asia/Tokyo 0 2 * * *":  `timezone = "Asia/Tokyo"`,
	"@every 0s":                     `"@every 1s"`,
	"@every 1500ms":                 `"@every 2s"`,
	"@every 10":                     `"10m"`,
	"@every":                        "missing",
	"every 10 minutes":              `"@every 10 minutes"`,
	"15m":                           `"@every 15m"`,
	"02:30":                         `"30 2 * * *"`,
	"daily":                         `"@daily"`,
	"@dialy":                        `"@daily"`,
	"@daily 02:00":                  "five fields",
	strings.Repeat("1,", 600) + "1": "limit",
}

func TestBadExpressionsGetAFix(t *testing.T) {
	for expression, want := range refused {
		if _, err := Parse([]string{"@daily", expression}, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q in it", expression, err, want)
		}
	}
	for _, list := range [][]string{nil, slices.Repeat([]string{"@daily"}, maxExpressions+1)} {
		if _, err := Parse(list, time.UTC); err == nil {
			t.Errorf("a list of %d was accepted", len(list))
		}
	}
}

func FuzzParse(f *testing.F) {
	for expression := range refused {
		f.Add(expression, uint32(0))
	}
	for _, expression := range []string{"*/7 1-5 L,3 * MON#2,5L", "1 2 3 4 feb sun", "@every 1h1s", "30 2 * * *", "@reboot"} {
		f.Add(expression, uint32(1806195000))
	}
	zone := mustZone(f, "Europe/Berlin")
	f.Fuzz(func(t *testing.T, expression string, seconds uint32) {
		s, err := Parse([]string{expression}, zone)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Fatalf("the error is not one plain line: %q", err)
			}
			return
		}
		if s.Describe() == "" {
			t.Fatal("no description")
		}
		if s.Reboot() {
			return
		}
		from := time.Unix(int64(seconds), 0)
		first := s.Next(from, from)
		second := s.Next(first, from)
		if !first.After(from) || !second.After(first) {
			t.Fatalf("after %v come %v and %v", from, first, second)
		}
		if got, want := s.Due(from, second, from), (Due{2, first, first, second}); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestParseDuration(t *testing.T) {
	for s, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "15 min": 15 * time.Minute, "1h30m": 90 * time.Minute, "7d": 168 * time.Hour,
		" 2 Hours ": 2 * time.Hour, "1 hour 5 secs": time.Hour + 5*time.Second, "1.1h": 66 * time.Minute,
		".5d": 12 * time.Hour, "2w": 336 * time.Hour, "250ms": 250 * time.Millisecond, "0s": 0, "010m": 10 * time.Minute,
		"15\u00a0m": 15 * time.Minute,
	} {
		if got, err := ParseDuration(s); got != want || err != nil {
			t.Errorf("%q: got %v, %v, want %v", s, got, err, want)
		}
	}
	for s, want := range map[string]string{
		"600": `"600s"`, "-5m": "negative", "": "missing", "1h30": "not a duration", "1,5h": `"1.5h"`, "1:30": `"1h30m"`,
		"1.2.3s": "not a duration", "3 months": `"30d"`, "soon": "not a duration", "99999999999999999999h": "too long",
	} {
		if _, err := ParseDuration(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q in it", s, err, want)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	for _, s := range []string{"90s", "1h30m", "1.5 days", "600", "-1s", "1e9h", ".s"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		got, err := ParseDuration(s)
		if err != nil {
			return
		}
		if got < 0 || got > maxDuration {
			t.Fatalf("%q is %v", s, got)
		}
		if want, err := time.ParseDuration(s); err == nil && (got-want).Abs() > time.Microsecond {
			t.Fatalf("%q is %v, and %v to package time", s, got, want)
		}
	})
}

func TestZone(t *testing.T) {
	for name, want := range map[string]string{"": "Local", "utc": "UTC", "EUROPE/berlin": "Europe/Berlin", "america/new york": "America/New_York"} {
		if got := mustZone(t, name); got.String() != want || got != mustZone(t, name) {
			t.Errorf("%q: got %v, want one shared %s", name, got, want)
		}
	}
	for name, want := range map[string]string{
		"tokyo": `"Asia/Tokyo"`, "Europe/Berln": `"Europe/Berlin"`, "GMT+2": "region and city", "PST": "region and city", "Europe": "region and city",
	} {
		if _, err := Zone(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q in it", name, err, want)
		}
	}
}

func TestJitter(t *testing.T) {
	slot := at(t, "2027-01-01T00:00:00Z")
	var tenths [10]int
	for i := range 2000 {
		tenths[Jitter("backup", slot.Add(time.Duration(i)*time.Minute), 10*time.Second)/time.Second]++
	}
	if slices.Min(tenths[:]) < 150 {
		t.Errorf("the spread is uneven: %v", tenths)
	}
	delay := Jitter("backup", slot, time.Hour)
	if delay != Jitter("backup", slot.In(mustZone(t, "Asia/Tokyo")), time.Hour) || delay == Jitter("review", slot, time.Hour) {
		t.Error("the delay must depend on the job and the instant, and on nothing else")
	}
	if got := Jitter("backup", slot, 0); got != 0 {
		t.Errorf("no limit gave %v", got)
	}
}
