# A Windows for teachcam to run in: Wine 8, with stand-ins for what it lacks. Source common.sh first.

windows() { # under Wine 8, Python starts only if its standard streams are pipes
    true | wine "$@" 2>&1 | cat
}

use_wine() { # the folder of its prefix, which is made if it is not ready
    need_packages wine wine64 gcc-mingw-w64-x86-64-win32 fonts-dejavu-core
    export WINEPREFIX=$1 WINEDEBUG=-all LC_ALL=C.UTF-8
    # Microsoft's C runtime has the complex functions that NumPy calls. The rest would open dialogs or write menu entries.
    export WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml,winedbg.exe,winemenubuilder.exe="
    trap 'wineserver -k || true' EXIT # only that of this prefix
    [ ! -e "$WINEPREFIX/ready" ] || return 0
    rm -rf "$WINEPREFIX"
    windows winecfg -v win10
    # Documents and the like are links into the real home folder.
    for link in "$WINEPREFIX"/drive_c/users/*/*; do
        if [ -L "$link" ]; then rm "$link" && mkdir "$link"; fi
    done
    x86_64-w64-mingw32-gcc -shared -o "$WINEPREFIX/drive_c/ui_settings.dll" .ci/ui_settings.c
    local class='HKLM\Software\Microsoft\WindowsRuntime\ActivatableClassId\Windows.UI.ViewManagement.UISettings'
    windows reg add "$class" /f /v DllPath /d 'C:\ui_settings.dll'
    touch "$WINEPREFIX/ready"
}

adapt_to_wine() { # the folder of a Python that has teachcam's packages
    # Wine's list of Media Foundation devices is an unset pointer, which the lister would free.
    sed -i 's/MSMF_enumerate_cameras()/[]/' "$1/Lib/site-packages/cv2_enumerate_cameras/windows_backend.py"
    # Wine 8 lacks this function, which pyserial looks up on import and needs only to word an error.
    sed -i '/^CM_MapCrToWin32Err/d' "$1/Lib/site-packages/serial/tools/list_ports_windows.py"
}
