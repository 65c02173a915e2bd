// Package store has things to open, for the other fixtures.
package store

import (
	"context"
	"os"
)

type DB struct {
	file *os.File
	dir  string
}

func Open(dir string) (*DB, error) {
	file, err := os.Create(dir + "/db")
	if err != nil {
		return nil, err
	}
	db := &DB{file: file}
	if err := db.Put("header"); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func (db *DB) Put(s string) error { _, err := db.file.WriteString(s); return err }
func (db *DB) Attach(dir string)  { db.dir = dir }
func (db *DB) Export(dir string)  { Save(dir) }
func (db *DB) Close() error       { return db.file.Close() }
func (db *DB) Seal()              { db.Close() }

func Save(dir string) { os.WriteFile(dir+"/state", nil, 0o600) }

var shared []*DB

func Shared(dir string) *DB {
	db, _ := Open(dir)
	shared = append(shared, db)
	return db
}

type Memory struct{ closed bool }

func NewMemory() *Memory { return &Memory{} }
func (m *Memory) Close() { m.closed = true }

type Server struct{ quit chan int }

func NewServer() *Server { return &Server{make(chan int)} }
func (s *Server) Start() { go func() { <-s.quit }() }
func (s *Server) Stop()  { close(s.quit) }

func Watch(ctx context.Context) *Server {
	s := NewServer()
	go func() {
		select {
		case <-ctx.Done():
		case <-s.quit:
		}
	}()
	return s
}

func Running() *Server { s := NewServer(); s.Start(); return s }

func Background(f func()) { go func() { f() }() }
