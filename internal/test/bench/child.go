package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/rpc"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/mcpgov/mcpgov"
)

// childVariable is set in the environment of the processes that the command starts.
const childVariable = "MCPGOV_BENCH_CHILD"

// A Kind is what a child serves.
type Kind string

const (
	backendKind Kind = "backend"
	proxyKind   Kind = "ReverseProxy"
	bareKind    Kind = "bare mcp-go"
	gatewayKind Kind = "mcpgov"
)

// A Spec tells a child what to serve.
type Spec struct {
	Kind Kind
	// Backend is the backend's URL, and Body the size of its responses.
	Backend string
	Body    int
	Layout  Layout
	// SQLite is a file that holds the catalog, and Schema an empty PostgreSQL
	// schema. With neither, a gateway uses the memory store.
	SQLite, Schema string
	// Portal adds the Portal to a gateway, at /admin/.
	Portal bool
}

// A Child is a server under measurement. Its parent calls its methods by net/rpc.
type Child struct {
	spec       Spec
	gateway    *mcpgov.Gateway
	cpuProfile *os.File
}

// serveParent answers on standard input and output.
func serveParent() {
	signal.Ignore(os.Interrupt) // The parent decides when to stop.
	s := rpc.NewServer()
	if err := s.Register(&Child{}); err != nil {
		log.Fatal(err)
	}
	s.ServeConn(pipes{parentPipe{os.Stdin}, os.Stdout})
}

// A parentPipe ends the process once the parent has closed the pipe or has died,
// even in the middle of a method.
type parentPipe struct{ pipe *os.File }

func (l parentPipe) Read(p []byte) (int, error) {
	n, err := l.pipe.Read(p)
	if err != nil {
		os.Exit(0)
	}
	return n, nil
}

// Serve starts the server on a loopback port.
func (c *Child) Serve(spec Spec, url *string) (err error) {
	c.spec = spec
	var handler http.Handler
	switch spec.Kind {
	case backendKind:
		handler, err = backendHandler(spec.Body)
	case proxyKind:
		handler, err = proxyHandler(spec.Backend)
	case bareKind:
		handler = bareHandler(spec.Backend, spec.Layout)
	case gatewayKind:
		handler, err = c.gatewayHandler()
	default:
		err = fmt.Errorf("unknown kind of server %q", spec.Kind)
	}
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() { log.Fatal(http.Serve(listener, handler)) }()
	*url = "http://" + listener.Addr().String()
	return nil
}

// CPU reports the user and system time that the process has used.
func (*Child) CPU(_ struct{}, used *time.Duration) (err error) {
	*used, err = cpuTime()
	return err
}

// Memory is a process's memory in bytes.
type Memory struct {
	// Heap is what survives a collection.
	Heap float64
	// RSS is read before that collection, and PeakRSS is the most it has been.
	RSS, PeakRSS float64
}

// Memory reports the process's memory.
func (*Child) Memory(_ struct{}, m *Memory) (err error) {
	m.RSS, m.PeakRSS, err = residentBytes()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	m.Heap = float64(stats.HeapAlloc)
	return err
}

// StartProfile starts a CPU profile in the file prefix.cpu.pprof.
func (c *Child) StartProfile(prefix string, _ *struct{}) (err error) {
	if c.cpuProfile, err = os.Create(prefix + ".cpu.pprof"); err != nil {
		return err
	}
	return pprof.StartCPUProfile(c.cpuProfile)
}

// StopProfile ends the CPU profile, and writes a heap profile to prefix.heap.pprof.
func (c *Child) StopProfile(prefix string, _ *struct{}) error {
	pprof.StopCPUProfile()
	heap, err := os.Create(prefix + ".heap.pprof")
	if err != nil {
		return err
	}
	runtime.GC()
	return errors.Join(pprof.WriteHeapProfile(heap), heap.Close(), c.cpuProfile.Close())
}
