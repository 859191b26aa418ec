package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

func cpuTime() (time.Duration, error) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err
}

// residentBytes does not take the peak from getrusage, whose figure starts at the parent's.
func residentBytes() (now, peak float64, err error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, 0, err
	}
	scan := func(label string, kib *float64) error {
		_, rest, _ := strings.Cut(string(status), label)
		_, err := fmt.Sscan(rest, kib)
		return err
	}
	err = errors.Join(scan("VmRSS:", &now), scan("VmHWM:", &peak))
	return now * 1024, peak * 1024, err
}

// postgresCPU returns the CPU time of a process, if it is one of PostgreSQL's on this machine.
func postgresCPU(pid int32) (used time.Duration, found bool) {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/schedstat", pid))
	_, err := fmt.Sscan(string(stat), &used)
	return used, err == nil && string(name) == "postgres\n"
}
