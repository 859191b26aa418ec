//go:build !linux

package main

import (
	"errors"
	"time"
)

var errNotLinux = errors.New("the benchmark reads CPU time and memory only on Linux")

func cpuTime() (time.Duration, error)               { return 0, errNotLinux }
func residentBytes() (now, peak float64, err error) { return 0, 0, errNotLinux }
func postgresCPU(int32) (time.Duration, bool)       { return 0, false }
