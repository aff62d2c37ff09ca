#!/bin/sh
# Redmine, the Rails issue tracker: all its migrations, then a visit to its pages.
set -eu

visit=$PWD/apps/redmine_visit.rb

# Debian's copy keeps its settings and logs in system folders, so run a private one.
cp -R /usr/share/redmine "$SCRATCH/redmine"
cd "$SCRATCH/redmine"
rm instances Gemfile.lock config/database.yml
sed -i "s|/usr/share/redmine|$PWD|" Gemfile
mkdir -p instances/default/config instances/default/log instances/default/tmp
echo "production: {adapter: postgresql, database: $PGDATABASE}" >instances/default/config/database.yml
od -An -N32 -tx1 /dev/urandom | tr -d ' \n' >instances/default/config/secret_key.txt

export RAILS_ENV=production REDMINE_LANG=en SCHEMA=/dev/null
bundle install --local --quiet
bundle exec rake db:migrate
bundle exec rake redmine:load_default_data
bundle exec rails runner "$visit"
