// Package demo is what the example gateway's -demo flag adds: a sample REST API,
// a sample SOAP service, and two tenants that publish them.
//
// The tenants are in files/tenants.yaml. With a database they stay there, and a restart keeps
// what was changed. The sample APIs belong to one process, so give -demo to one replica only.
package demo

import (
	"context"
	"crypto/rand"
	"embed"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Question is one that the demo's tools can answer.
const Question = "What has Harbour Books ordered, and do they owe us anything?"

const (
	retail    = "demo-retail"
	wholesale = "demo-wholesale"

	// secretName is that of the one credential which both sample APIs want.
	secretName  = "sample-apis"
	billingUser = "gateway"
)

//go:embed files
var files embed.FS

// Samples are the sample APIs, running on a loopback port.
type Samples struct {
	url    string
	secret string
	server *http.Server
	served sync.WaitGroup
}

// Start starts the sample APIs, which must be closed.
func Start() (*Samples, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Samples{url: "http://" + listener.Addr().String(), secret: rand.Text()}
	mux := http.NewServeMux()
	mux.Handle("/crm/v2/", http.StripPrefix("/crm/v2", newCRM(&crm{token: s.secret})))
	mux.Handle("POST /billing", newBilling(s.secret))
	s.server = &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	s.served.Go(func() { _ = s.server.Serve(listener) }) // If it fails, calls say so.
	return s, nil
}

// Close stops the sample APIs.
func (s *Samples) Close() error {
	defer s.served.Wait()
	return s.server.Close()
}

// A SecretSource is what a gateway's options take as Secrets.
type SecretSource = func(ctx context.Context, tenant, name string) (string, error)

// Secrets returns a source of the sample APIs' credential, which asks others for the rest.
func (s *Samples) Secrets(others SecretSource) SecretSource {
	return func(ctx context.Context, tenant, name string) (string, error) {
		if name == secretName && slices.Contains([]string{retail, wholesale}, tenant) {
			return s.secret, nil
		}
		return others(ctx, tenant, name)
	}
}
