package stdio

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov/internal/source/duplex"
)

// grace is how long a process gets to exit after its input is closed, and again after SIGTERM.
const grace = time.Second

// A process is a [duplex.Stream].
type process struct {
	cmd                   *exec.Cmd
	stdin, stdout, stderr *os.File
	messages              *bufio.Reader
	limit                 int64
	log                   *processLog

	// writing has an element while a message is being written.
	writing chan struct{}
	// exited is closed once the process and its group are gone.
	exited  chan struct{}
	closing atomic.Bool
	running sync.WaitGroup
}

func start(c Command, l Launch) (duplex.Stream, error) {
	p := &process{
		cmd: exec.Command(c.Path, c.Args...), limit: l.MaxMessageBytes, log: newProcessLog(c, l),
		writing: make(chan struct{}, 1), exited: make(chan struct{}),
	}
	p.cmd.Dir, p.cmd.Env, p.cmd.SysProcAttr = c.Dir, c.environment(l.Secrets), ownGroup()
	// The pipes of package exec would be closed at the exit, with the last answer still in them.
	in, stdin, errIn := os.Pipe()
	stdout, out, errOut := os.Pipe()
	stderr, diagnostics, errDiagnostics := os.Pipe()
	defer closeAll(in, out, diagnostics)
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = in, out, diagnostics
	p.stdin, p.stdout, p.stderr, p.messages = stdin, stdout, stderr, bufio.NewReader(stdout)

	err := errors.Join(errIn, errOut, errDiagnostics)
	if err == nil {
		started := make(chan error)
		p.running.Go(func() { p.run(started) })
		err = <-started
	}
	if err != nil {
		closeAll(stdin, stdout, stderr)
		p.log.Warn("mcpgov: a command could not be started", "reason", err)
		return nil, err
	}
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // It may be nil, or closed already.
	}
}

// run starts the process and waits for it.
func (p *process) run(started chan<- error) {
	// Linux kills the process when the thread that started it ends, as any other may.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := p.cmd.Start()
	if started <- err; err != nil {
		return
	}
	p.running.Go(func() { p.log.copy(p.stderr) })
	_ = p.cmd.Wait() // ProcessState says how it ended.
	kill(p.cmd.Process)
	if !p.closing.Load() || p.cmd.ProcessState.ExitCode() > 0 {
		p.log.Warn("mcpgov: a command's process has stopped", "status", p.cmd.ProcessState.String())
	}
	close(p.exited)
	// A child that has left the group may hold the pipes open.
	for _, pipe := range []*os.File{p.stdout, p.stderr} {
		if pipe.SetReadDeadline(time.Now().Add(grace)) != nil {
			time.AfterFunc(grace, func() { closeAll(pipe) })
		}
	}
}

// Send does not wait for the process to read, but a message is always written whole.
func (p *process) Send(ctx context.Context, message []byte) error {
	select {
	case p.writing <- struct{}{}:
	case <-p.exited:
		return p.exitError()
	case <-ctx.Done():
		return ctx.Err()
	}
	go func() {
		defer func() { <-p.writing }()
		if _, err := p.stdin.Write(message); err == nil { // Receive reports a process that has stopped.
			_, _ = p.stdin.WriteString("\n")
		}
	}()
	return nil
}

func (p *process) Receive(reserve duplex.ReserveFunc) ([]byte, error) {
	for {
		line, err := duplex.ReadLine(p.messages, p.limit, reserve)
		_, tooLarge := errors.AsType[*duplex.TooLargeError](err)
		switch line = bytes.TrimSpace(line); {
		case tooLarge:
			return nil, err
		case err != nil && p.exitsWithin(grace):
			return nil, p.exitError()
		case err != nil:
			return nil, errors.New("its process closed its output")
		case len(line) > 0 && (line[0] == '{' || line[0] == '[') && json.Valid(line):
			return line, nil
		}
		p.log.line("stdout", line)
	}
}

func (p *process) exitError() error {
	return fmt.Errorf("its process ended with %s", p.cmd.ProcessState)
}

func (p *process) exitsWithin(d time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(d):
		return false
	}
}

// Close ends the process in the steps that MCP asks for.
func (p *process) Close() {
	p.closing.Store(true)
	if closeAll(p.stdin); !p.exitsWithin(grace) {
		if terminate(p.cmd.Process); !p.exitsWithin(grace) {
			kill(p.cmd.Process)
		}
	}
	p.running.Wait()
	closeAll(p.stdout, p.stderr)
	p.writing <- struct{}{}
}
