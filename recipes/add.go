package recipes

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/config/document"
	"example.com/orchestrator/core/job"
)

// preamble begins a file that a recipe creates.
const preamble = `# The jobs that orchestrator runs. Saving this file reloads them.
# Check it with ` + "`orchestrator check`" + `. Every key is in docs/configuration.md.

# No agent starts once this much would be spent in a day.
[budget]
daily_usd = 5
`

// Added is what Add did.
type Added struct {
	Config string           `json:"config"`
	Jobs   job.List[string] `json:"jobs"`
	// Files are the files and the inbox that were made beside Config.
	Files job.List[string] `json:"files"`
	// Dir is the folder that the jobs work in, and Schedule when they do, in words.
	Dir      string `json:"dir"`
	Schedule string `json:"schedule"`
	// Ignored are the keys of [defaults] that the jobs were kept from.
	Ignored job.List[string] `json:"ignored_defaults"`
	// Run, Day and Month are the most that the jobs can spend by themselves.
	Run   job.Money `json:"most_per_run_usd"`
	Day   job.Money `json:"most_daily_usd"`
	Month job.Money `json:"most_monthly_usd"`
}

// Add appends the recipe to the file at path, which need not exist. Its jobs
// work in dir unless [defaults] names a folder. Both paths are absolute. After
// an error, everything is as it was.
func (r Recipe) Add(path, dir string) (added *Added, err error) {
	source, beside, err := r.read()
	if err != nil {
		return nil, err
	}
	target, err := openTarget(path)
	if err != nil {
		return nil, err
	}
	root, faults := document.Parse(target.text)
	if len(faults) > 0 {
		return nil, target.broken()
	}
	own, _ := document.Parse(source)
	added = &Added{Config: path}
	home, inbox := filepath.Dir(path), ""
	for _, table := range own.Get("jobs").Items {
		if taken := root.Get("jobs").Get(table.Key); taken != nil {
			return nil, fmt.Errorf("%s has a job named %s already, on line %d; rename or remove that one first", path, taken.Key, taken.Line)
		}
		if folder := table.Get("inbox"); folder != nil {
			inbox = filepath.Join(home, folder.Text)
		}
		added.Jobs = append(added.Jobs, table.Key)
	}

	// The file can be judged only with what it names in place.
	var made creation
	defer func() {
		if err != nil {
			made.undo()
		}
	}()
	if added.Files, err = made.sideFiles(home, beside, inbox); err != nil {
		return nil, err
	}
	f := fitting{home: home, dir: dir, defaults: root.Get("defaults")}
	var addition string
	try := func() (*config.File, error) {
		addition, added.Ignored = f.fit(source, beside)
		addition = target.lead() + addition
		return config.Parse(path, target.text+addition, config.Options{})
	}
	file, err := try()
	if f.anyHour = f.defaults.Get("window") != nil; err != nil && f.anyHour {
		file, err = try()
	}
	if err != nil {
		if jobs := root.Get("jobs"); jobs != nil && len(jobs.Items) > 0 {
			if err := target.broken(); err != nil {
				return nil, err
			}
		}
		return nil, fmt.Errorf("the recipe does not fit this file; to adapt it by hand, write it to another with -c. With it the file would have these errors:\n%v", err.Error())
	}
	added.describe(file)
	return added, target.append(addition)
}

// describe takes the other jobs out of file, so that its ceiling is the recipe's under the file's caps.
func (a *Added) describe(file *config.File) {
	file.Jobs = slices.DeleteFunc(file.Jobs, func(j *job.Job) bool { return !slices.Contains(a.Jobs, j.Name) })
	a.Day, a.Month = file.Ceiling(time.Now())
	for _, j := range file.Jobs {
		if j.Agent != nil {
			a.Run += j.Agent.Budget
		}
	}
	first := file.Jobs[0]
	switch a.Dir = first.Dir; {
	case !first.Enabled:
		a.Schedule = "only by hand, since [defaults] has enabled = false"
	case first.Inbox != "":
		a.Schedule = "for each file put in " + first.Inbox
	default:
		a.Schedule = file.Schedule(first).Describe()
	}
}

// creation lists what has been made, so that it can be taken back.
type creation []string

func (c *creation) sideFiles(home string, beside []file, inbox string) (paths []string, err error) {
	if err := c.folder(home); err != nil {
		return nil, err
	}
	for _, side := range beside {
		path := filepath.Join(home, side.name)
		if err := c.folder(filepath.Dir(path)); err != nil {
			return nil, err
		}
		if err := create(path, side.content); errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("the recipe needs to write %s, which exists already; move that away first", path)
		} else if err != nil {
			return nil, err
		}
		*c, paths = append(*c, path), append(paths, path)
	}
	if inbox == "" {
		return paths, nil
	}
	if entries, _ := os.ReadDir(inbox); slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), ".") }) {
		return nil, fmt.Errorf("%s has files already, and each would be run as a task; move them away first", inbox)
	}
	return append(paths, inbox), c.folder(inbox)
}

func (c *creation) folder(path string) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return nil
	case err == nil:
		return fmt.Errorf("the recipe needs a folder at %s, which is a file; move that away first", path)
	case filepath.Dir(path) == path:
		return err
	}
	if err := c.folder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	*c = append(*c, path)
	return nil
}

func (c *creation) undo() {
	for _, path := range slices.Backward(*c) {
		_ = os.Remove(path) // The error to tell is the one that led here.
	}
}

// create writes a whole new file, or none.
func create(path, content string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(path) // The first error is the one to tell.
	}
	return err
}
