//! A secret goes neither into a file nor out of one.

use hostprof_recording::{Recording, Writer};
use std::io::{Read, Seek};

/// As the first release wrote it.
const VERSION_1: &str = r#"{"format":"hostprof","version":1,"header":{
"labels":{"build":"patched","dsn":"postgres://u:807712@h"},"command":["tpcc_load","db1","root","807712"]},"entries":[
{"settings":{"at_us":0,"values":{"target.binary":"/usr/sbin/mariadbd","target.option.-P":"3307",
"target.option.-zp807712":"set","target.option.-z":"807712","target.option.skip_log_bin":"set",
"target.option.file_key_management_filekey":"807712","target.option.innodb_flush_method":"O_DIRECT",
"server.file_key_management_filekey":"807712","server.sync_binlog":"100","thp.enabled":"madvise"}}},
{"feed":{"labels":{"test":"807712@example.com","threads":"8"}}},
{"feed_end":{"feed":0,"labels":{"password":"807712"}}}
]}"#;

#[test]
fn a_secret_in_a_file_of_version_1_is_not_read() {
    let recording = Recording::parse(VERSION_1.as_bytes()).unwrap();
    assert!(!format!("{recording:?}").contains("807712"), "{recording:?}");
    assert_eq!([&recording.header.labels["build"], &recording.feeds[0].labels["threads"]], ["patched", "8"]);
    for (name, value) in [
        ("target.option.-P", "3307"),
        ("target.option.skip_log_bin", "set"),
        ("target.option.innodb_flush_method", "O_DIRECT"),
        ("server.file_key_management_filekey", "***"),
        ("server.sync_binlog", "100"),
        ("thp.enabled", "madvise"),
    ] {
        assert_eq!(recording.settings[0].values[name], value, "{name}");
    }
}

#[test]
fn a_secret_is_not_written() {
    let mut document: serde_json::Value = serde_json::from_str(VERSION_1).unwrap();
    let header = serde_json::from_value(document["header"].take()).unwrap();
    let mut writer = Writer::new(tempfile::tempfile().unwrap(), &header).unwrap();
    writer.append(&serde_json::from_value::<Vec<_>>(document["entries"].take()).unwrap()).unwrap();
    let (mut file, mut text) = (writer.file(), String::new());
    file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
    assert!(text.contains("patched") && text.contains("O_DIRECT") && !text.contains("807712"), "{text}");
}
