package keeper

import (
	"strconv"
	"syscall"
)

// Stat is what /proc says of a process.
type Stat struct {
	Parent, Group int
	// Dead is set for a process that has exited and only waits to be collected.
	Dead bool
	// Start is in clock ticks since boot.
	Start            string
	CatchesInterrupt bool
}

// ReadStat reports false if there is no such process.
func ReadStat(pid int) (Stat, bool) {
	b := readFile("/proc/" + strconv.Itoa(pid) + "/stat")
	name := len(b) // the name may hold spaces and brackets
	for name > 0 && b[name-1] != ')' {
		name--
	}
	f := fields(b[name:])
	if len(f) < 32 {
		return Stat{}, false
	}
	return Stat{
		Parent: atoi(f[1]), Group: atoi(f[2]), Start: f[19],
		// A process whose first thread has exited reads Z while its others run on.
		Dead:             f[0] == "X" || f[0] == "Z" && atoi(f[17]) <= 1,
		CatchesInterrupt: atoi(f[31])&(1<<(syscall.SIGINT-1)) != 0,
	}, true
}

// Runnable counts the machine's threads that have or want a core, or is 0 if that is not known.
func Runnable() int {
	for _, field := range fields(readFile("/proc/loadavg")) {
		for i := range len(field) {
			if field[i] == '/' {
				return atoi(field[:i])
			}
		}
	}
	return 0
}

// Processes lists every pid.
func Processes() []int { return numbersIn("/proc") }

// walk visits the descendants of root, parents first.
func walk(root int, visit func(pid int)) {
	children := listedChildren
	if syscall.Access("/proc/thread-self/children", 0) != nil {
		children = scanChildren()
	}
	for queue := children(root); len(queue) > 0; queue = queue[1:] {
		visit(queue[0])
		if len(queue) < 1<<16 { // the rest come up in a later pass
			queue = append(queue, children(queue[0])...)
		}
	}
}

func listedChildren(pid int) (children []int) {
	tasks := "/proc/" + strconv.Itoa(pid) + "/task/"
	for _, task := range numbersIn(tasks) {
		for _, child := range fields(readFile(tasks + strconv.Itoa(task) + "/children")) {
			children = append(children, atoi(child))
		}
	}
	return children
}

// scanChildren is for kernels built without the lists of children.
func scanChildren() func(pid int) []int {
	children := map[int][]int{}
	for _, pid := range Processes() {
		if s, ok := ReadStat(pid); ok {
			children[s.Parent] = append(children[s.Parent], pid)
		}
	}
	return func(pid int) []int { return children[pid] }
}

// numbersIn lists the entries of a folder whose names are positive numbers.
func numbersIn(dir string) (numbers []int) {
	readChunks(dir, syscall.ReadDirent, func(chunk []byte) {
		_, _, names := syscall.ParseDirent(chunk, -1, nil)
		for _, name := range names {
			if n := atoi(name); n > 0 {
				numbers = append(numbers, n)
			}
		}
	})
	return numbers
}

func readFile(path string) (b []byte) {
	readChunks(path, syscall.Read, func(chunk []byte) { b = append(b, chunk...) })
	return b
}

func readChunks(path string, read func(int, []byte) (int, error), use func([]byte)) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer closeFD(fd)
	buffer := make([]byte, 2048)
	for n, _ := read(fd, buffer); n > 0; n, _ = read(fd, buffer) {
		use(buffer[:n])
	}
}

func fields(b []byte) (f []string) {
	s, from := string(b)+" ", 0
	for i := range len(s) {
		if s[i] <= ' ' {
			if i > from {
				f = append(f, s[from:i])
			}
			from = i + 1
		}
	}
	return f
}
