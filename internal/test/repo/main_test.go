// Package repo_test checks the repository itself: its imports, its layout and its manual.
package repo_test

import (
	"log"
	"os"
	"testing"
)

// TestMain makes every path relative to the root of the module.
func TestMain(m *testing.M) {
	if err := os.Chdir("../../.."); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
