package crontab

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/text"
)

var owner = Options{User: "deploy", Home: "/home/deploy"}

func load(t *testing.T, crontab string, o Options) (*config.File, []Note) {
	t.Helper()
	toml, notes, err := Import(crontab, o)
	if err != nil {
		t.Fatal(err, notes)
	}
	file, err := config.Parse("schedules.toml", toml, config.Options{})
	if err != nil {
		t.Fatalf("%v\n%s", err, toml)
	}
	return file, notes
}

const sample = `# Nightly work
MAILTO=ops@example.com

# Keep a copy
30 2 * * 7	restic backup "$HOME/notes"
CRON_TZ=Asia/Tokyo
@reboot mail -s up root%Started.%50\% done
61 * * * * late
`

const sampleJobs = preamble + `
# Nightly work
# Line 2: MAILTO has no effect: output goes to each run's log. To hear of failures, add a [notify.NAME] table

# Keep a copy
[jobs.restic-backup]
schedule = "30 2 * * 7"
command = 'restic backup "$HOME/notes"'
shell = "/bin/sh"
dir = "~"
env = { MAILTO = "ops@example.com", PATH = "/usr/bin:/bin", SHELL = "/bin/sh" }
timeout = "none"
overlap = "allow"
catch_up = "none"

[jobs.mail]
schedule = "@reboot"
timezone = "Asia/Tokyo"
command = [
  "/bin/sh", "-c", 'printf "%s\n" "$@" | "$SHELL" -c "$0"',
  "mail -s up root",
  # Its standard input:
  "Started.",
  "50% done",
]
dir = "~"
env = { CRON_TZ = "Asia/Tokyo", MAILTO = "ops@example.com", PATH = "/usr/bin:/bin", SHELL = "/bin/sh" }
timeout = "none"
overlap = "allow"
catch_up = "none"

# Line 8: not imported: "61 * * * *": minute "61" is not valid; write *, a number from 0 to 59, a range such as 1-5, or a step such as */2
#   61 * * * * late
`

func TestTheWholeFileHoweverItWasSaved(t *testing.T) {
	for _, saved := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), strings.TrimSpace(sample), strings.ReplaceAll(sample, "\n", "\n \t")} {
		if got, _, err := Import(saved, Options{}); got != sampleJobs || err != nil {
			t.Errorf("%q gave %v\n%s", saved, err, got)
		}
	}
}

func TestJobsLoadWithCronsBehaviour(t *testing.T) {
	file, _ := load(t, "0 9 * * * a\nCRON_TZ=Asia/Tokyo\nRANDOM_DELAY=5\n0 9 * * * -n -s b\nCRON_TZ=\n*/90 */36 */45 * MON c\n", owner)
	a, b, c := file.Jobs[0], file.Jobs[1], file.Jobs[2]
	if a.Timeout != 0 || a.CatchUp != 0 || a.Overlap != job.OverlapAllow || a.Dir != owner.Home || a.Timezone != "" || a.Jitter != 0 {
		t.Errorf("a is %+v", a)
	}
	if b.Timezone != "Asia/Tokyo" || b.Jitter != 5*time.Minute || b.Overlap != job.OverlapSkip || b.Command.Line != "b" {
		t.Errorf("b is %+v", b)
	}
	if got := file.Schedule(c).Describe(); c.Timezone != "" || got != "at 00:00 on the 1st of the month if it is Monday" {
		t.Errorf("c runs %s in %q", got, c.Timezone)
	}
}

func TestCommandsDoWhatTheyDidUnderCron(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("cron's commands need /bin/sh")
	}
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	pool := process.NewPool()
	defer pool.Close()
	for _, tc := range []struct {
		settings, command, want string
		code                    int
	}{
		{"", `echo "$PATH $SHELL $LOGNAME"; pwd; echo ~`, "/usr/bin:/bin /bin/sh deploy\n" + home + "\n" + home + "\n", 0},
		{"HOME=/\nLOGNAME=other", `pwd; echo $HOME $LOGNAME`, "/\n/ deploy\n", 0},
		{"A = one  two \nB=' x '\nC=\"$A ~\"\nD=\n'E'=a=b%c\nF=\"it's\" \\n", `printf '[\%s]' "$A" "$B" "$C" "${D-unset}" "$E" "$F" "${LATER-unset}"`, `[one  two][ x ][$A ~][][a=b%c]["it's" \n][unset]`, 0},
		{"A=1\nA=2", `A=$A$A env | grep ^A=`, "A=22\n", 0},
		{"", `date -u -d @0 +\%Y-\%m # a comment`, "1970-01\n", 0},
		{"", `printf '\%s|' 'a\tb' "it's" '''' 'a\\b' x\ `, `a\tb|it's||a\b|x |`, 0},
		{"", `cat`, "", 0},
		{"", `cat%`, "", 0},
		{"", `cat%%`, "\n", 0},
		{"", `cat%Dear all,%%100\% of $HOME "a" 'b' \n \\ $(x)%`, "Dear all,\n\n100% of $HOME \"a\" 'b' \\n \\\\ $(x)\n", 0},
		{"", `read a; read b; echo "$b$a$#"; exit 3 # comment%1%2`, "210\n", 3},
		{"", `cat; echo '\\'%-n`, "-n\n\\\n", 0},
		{"SHELL=/bin/bash", `echo {1..3}`, "1 2 3\n", 0},
		{"SHELL=/bin/bash", `mapfile -t a; echo "${a[1]}"%x%y`, "y\n", 0},
	} {
		if _, err := exec.LookPath("/bin/bash"); err != nil && strings.Contains(tc.settings, "bash") {
			continue
		}
		file, _ := load(t, tc.settings+"\n* * * * * "+tc.command+"\nLATER=1\n", Options{User: "deploy", Home: home})
		j := file.Jobs[0]
		var env []string
		for name, value := range j.Env {
			env = append(env, name+"="+value.Text)
		}
		var out, errs bytes.Buffer
		exit, err := pool.Run(t.Context(), process.Spec{Command: j.Command, Shell: j.Shell, Dir: j.Dir, Env: env, Stdout: &out, Stderr: &errs})
		if err != nil || exit.Code != tc.code || out.String() != tc.want {
			t.Errorf("%s\ngot  %q, exit %d, %v %s\nwant %q", tc.command, out.String(), exit.Code, err, errs.String(), tc.want)
		}
	}
}

var noted = []struct {
	lines, note string // the note is on the last line
	jobs        int
}{
	{`MAILTO=ops`, "MAILTO has no effect", 0},
	{`MAILTO=""`, "", 0},
	{`A=1 # one`, "part of A", 0},
	{`A="1`, "quotes are kept", 0},
	{`HOME=$HOME/x`, "dir stays /home/deploy", 0},
	{`RANDOM_DELAY=soon`, "start on time", 0},
	{`export A=1`, "without export", 0},
	{`no crontab for deploy`, "not a comment", 0},
	{`0 2 * * *`, "no command", 0},
	{`0 2 * * backup`, `weekday "backup"`, 0},
	{`0 0 2 * * * backup`, "sixth time field", 0},
	{`0 0 30 2 * backup`, "never fires", 0},
	{"0\u00a00 2 * * * backup", "unusual space", 0},
	{`@dayly backup`, `"@daily"`, 0},
	{"@daily echo \x1b[2J", "control character", 0},
	{"@daily " + strings.Repeat("x", maxLine), "limit", 0},
	{"CRON_TZ=Tokyo\n@daily backup", `"Asia/Tokyo"`, 0},
	{`*/90 * * * * backup`, "same as */60", 1},
	{`@daily root backup`, "--system", 1},
	{`@daily tar cf "$(date +%F).tar" .`, `write \%`, 1},
	{`@daily grep 'a\\b' x`, "cronie", 1},
	{`@reboot nohup server >log 2>&1 &`, "foreground", 1},
	{`@reboot /usr/bin/screen -dm server`, "foreground", 1},
	{`@daily a & b & wait`, "", 1},
	{`@daily a && b >log 2>&1`, "", 1},
	{`@every 10m poll`, "", 1},
}

func TestNotes(t *testing.T) {
	for _, tc := range noted {
		file, notes := load(t, "@daily first\n"+tc.lines, owner)
		line := 2 + strings.Count(tc.lines, "\n")
		if tc.note == "" && len(notes) > 0 || tc.note != "" && (len(notes) != 1 || notes[0].Line != line || !strings.Contains(notes[0].Message, tc.note)) {
			t.Errorf("%.50q: got %v, want %q on line %d", tc.lines, notes, tc.note, line)
		}
		if got := len(file.Jobs) - 1; got != tc.jobs {
			t.Errorf("%.50q: got %d jobs, want %d", tc.lines, got, tc.jobs)
		}
	}
}

func TestAnotherUsersLinesAreLeftOut(t *testing.T) {
	system := owner
	system.System = true
	file, notes := load(t, "@daily\tdeploy\tmine\n0 1 * * * root theirs\n@daily deploy\n", system)
	if len(file.Jobs) != 1 || file.Jobs[0].Command.Line != "mine" {
		t.Errorf("got %+v", file.Jobs)
	}
	if len(notes) != 2 || notes[0].Line != 2 || !strings.Contains(notes[0].Message, `runs as "root"`) {
		t.Errorf("got %v", notes)
	}
	if _, notes, err := Import("0 1 * * * root theirs", system); err == nil || len(notes) != 1 {
		t.Errorf("with no job left: %v, %v", notes, err)
	}
}

func TestNames(t *testing.T) {
	var crontab strings.Builder
	var want []string
	for _, tc := range [][2]string{
		{`$HOME/bin/backup.sh >/dev/null 2>&1`, "backup"},
		{`backup-2`, "backup-2"},
		{`/opt/BACKUP --all`, "backup-3"},
		{`cd /srv && git pull`, "git-pull"},
		{`test -x /usr/sbin/anacron || { cd / && run-parts --report /etc/cron.daily; }`, "cron-daily"},
		{`LANG=C nice -n 19 flock -n /tmp/x.lock timeout 5m /usr/bin/python3.12 "/srv/Résumé mail.py"`, "resume-mail"},
		{`sleep $(shuf -n1 -i1-9); bash -lc 'cd app && rake db:clean'`, "rake-db-clean"},
		{`com1`, "com1-job"},
		{`日本`, "job"},
		{strings.Repeat("long", 50), strings.Repeat("long", 10)},
	} {
		fmt.Fprintln(&crontab, "@daily", tc[0])
		want = append(want, tc[1])
	}
	file, _ := load(t, crontab.String(), owner)
	var got []string
	for _, j := range file.Jobs {
		got = append(got, j.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRefusals(t *testing.T) {
	for crontab, want := range map[string]string{
		"# nothing\n":                  "no job",
		"@daily caf\xe9":               "UTF-8",
		strings.Repeat("#", MaxSize+1): "limit of 1 MiB",
	} {
		if _, _, err := Import(crontab, owner); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func FuzzImport(f *testing.F) {
	f.Add(sample, false)
	f.Add("@daily deploy a\n-1 2 3 4 5 root b", true)
	for _, tc := range noted {
		f.Add(tc.lines[:min(len(tc.lines), 100)]+"\n@daily last", false)
	}
	f.Fuzz(func(t *testing.T, crontab string, system bool) {
		toml, _, err := Import(crontab, Options{System: system, User: owner.User})
		if err != nil {
			return
		}
		if _, err := config.Parse("schedules.toml", toml, config.Options{}); err != nil || text.Plain(toml) != toml {
			t.Fatalf("%v\n%q", err, toml)
		}
	})
}

// Any command and any value must come back from the file as they went in.
func FuzzTextSurvives(f *testing.F) {
	for _, s := range []string{`C:\temp\new`, `'''"\n`, `"a" 'b'`, "a\tb", `", evil = "1`, `'a\b' c`, `{job} ${x}`} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if text.Plain(s) != s || strings.ContainsAny(s, "\n%") || len(s) > maxLine/4 {
			return
		}
		command := "x " + s + " y"
		file, _ := load(t, "V='"+s+"'\n@daily "+strings.ReplaceAll(command, `\`, `\\`), owner)
		if j := file.Jobs[0]; len(file.Jobs) != 1 || j.Command.Line != command || j.Env["V"].Text != s {
			t.Fatalf("%q became %+v", s, j)
		}
	})
}
