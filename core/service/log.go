package service

import (
	"io"

	"gopkg.in/natefinch/lumberjack.v2"
)

const (
	logMegabytes = 10
	logBackups   = 4
)

// LogFile appends to the file at path, which only the user can read. At 10 MiB
// it is set aside and a new one begun; four old ones are kept.
func LogFile(path string) io.WriteCloser {
	return &lumberjack.Logger{Filename: path, MaxSize: logMegabytes, MaxBackups: logBackups}
}
