package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"time"
)

// companyScenarios take the place of the others under -company.
func companyScenarios() []scenario {
	return []scenario{
		{"company/sqlite", "administering a large tenant and a small one, on SQLite", administer(inSQLite)},
		{"company/postgres", "administering a large tenant and a small one, on PostgreSQL", administer(inPostgres)},
	}
}

// The targets of the large tenant.
const (
	// partRatio and wholeRatio are its CPU over the small tenant's, for work on a part and on the whole.
	partRatio, wholeRatio = 2, 12
	partTime              = 200 * time.Millisecond
	longestWait           = time.Second
)

// A task is one thing that a user does.
type task struct {
	name string
	// prepare does what is not to be measured, and returns what is. Each n is used once at a site.
	prepare func(ctx context.Context, s *site, n int) (action, error)
}

// An action sends a request, checks the answer, and returns how long that took to arrive.
type action func(ctx context.Context) (time.Duration, error)

// A group is some tasks that share a line of the summary.
type group struct {
	name  string
	tasks []task
}

// A cost is what a task took at one site, in seconds, with a value for each round.
type cost struct{ cpu, databaseCPU, wall series }

// A comparison is a task at both sizes.
type comparison struct {
	name         string
	small, large cost
	ratioLimit   float64
	// timeLimit is zero if there is none.
	timeLimit time.Duration
}

// smallPercent is the size of the smaller company.
func (o options) smallPercent() int { return max(o.company/10, 1) }

func administer(in storage) func(*trial, context.Context) error {
	return func(t *trial, ctx context.Context) error {
		if in == inPostgres && os.Getenv(postgresVariable) == "" {
			fmt.Fprintf(t.out, "skipped: $%s is not set\n", postgresVariable)
			return nil
		}
		small, err := t.site(ctx, in, t.smallPercent(), t.records*t.smallPercent()/t.company)
		if err != nil {
			return err
		}
		large, err := t.site(ctx, in, t.company, t.records)
		if err != nil {
			return err
		}
		r := companyReport{out: t.out}
		r.printSites(small, large)
		err = t.profiled([]*contender{{process: large.process, label: "large"}}, func() error { return t.compareSites(ctx, &r, small, large) })
		r.printSummary()
		return err
	}
}

func (t *trial) compareSites(ctx context.Context, r *companyReport, small, large *site) error {
	for _, g := range partGroups() {
		for _, task := range t.selected(g) {
			c := comparison{name: task.name, ratioLimit: partRatio, timeLimit: partTime}
			if err := new(comparison).measure(ctx, task, small, large, 1, 1); err != nil { // This only warms up.
				return err
			}
			if err := c.measure(ctx, task, small, large, t.rounds, t.share(300)); err != nil {
				return err
			}
			r.add(g.name, c)
		}
	}
	for _, task := range t.selected(wholeGroup()) {
		c := comparison{name: task.name, ratioLimit: wholeRatio}
		if err := c.measure(ctx, task, small, large, (t.rounds+1)/2, 1); err != nil {
			return err
		}
		r.add(task.name, c)
		waits, err := large.waitsDuring(ctx, task)
		if err != nil {
			return fmt.Errorf("during %q: %w", task.name, err)
		}
		r.waits = append(r.waits, waits)
	}
	return nil
}

// selected returns the group's tasks that -task asks for.
func (t *trial) selected(g group) (tasks []task) {
	for _, task := range g.tasks {
		if t.task.MatchString(g.name + ": " + task.name) {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// measure has the sites take turns at a task.
func (c *comparison) measure(ctx context.Context, task task, small, large *site, rounds, repeats int) error {
	for range rounds {
		if err := cmp.Or(c.small.round(ctx, task, small, repeats), c.large.round(ctx, task, large, repeats)); err != nil {
			return fmt.Errorf("%s: %w", task.name, err)
		}
	}
	return nil
}

// round adds the mean of some repeats of a task. It makes do with fewer of a slow one.
func (c *cost) round(ctx context.Context, task task, s *site, repeats int) error {
	var cpu, databaseCPU, wall series
	for start := time.Now(); len(wall) == 0 || len(wall) < repeats && time.Since(start) < partTime; {
		do, err := task.prepare(ctx, s, s.next())
		if err != nil {
			return err
		}
		before, err := s.usage(ctx)
		if err != nil {
			return err
		}
		took, err := do(ctx)
		if err != nil {
			return err
		}
		after, err := s.usage(ctx)
		if err != nil {
			return err
		}
		database := (after.database - before.database).Seconds()
		cpu, databaseCPU = append(cpu, (after.gateway-before.gateway).Seconds()+database), append(databaseCPU, database)
		wall = append(wall, took.Seconds())
	}
	c.cpu, c.databaseCPU, c.wall = append(c.cpu, cpu.mean()), append(c.databaseCPU, databaseCPU.mean()), append(c.wall, wall.mean())
	return nil
}

// contains returns a check that an answer has the text.
func contains(text string) func([]byte) error {
	return func(body []byte) error {
		if !bytes.Contains(body, []byte(text)) {
			return fmt.Errorf("it lacks %q", text)
		}
		return nil
	}
}
